"""The one way in for every input: limits, burst capture, and then the outbox."""

import asyncio
import time
from collections.abc import Sequence
from enum import StrEnum

import structlog

from coilwatch.schema.topics import SAMPLES
from coilwatch.serving import metrics
from coilwatch.signals.captures import MAX_NAME_LENGTH, Block
from coilwatch_gateway.burst_capture import thin
from coilwatch_gateway.forwarding.outbox import Outbox, SpoolFullError
from coilwatch_gateway.rate_limit import LEAST_COST_BYTES, Limits, RateLimiter, TokenBucket
from coilwatch_gateway.validation import Item, check_time, sample_record, set_aside

_LETTER_BYTES_PER_S = 1_000
_LETTER_BYTES_AT_ONCE = 4_000_000
_LOG_LINES_PER_S = 0.2
_LOG_LINES_AT_ONCE = 50

log = structlog.get_logger()


class Input(StrEnum):
    GRPC = "grpc"
    MQTT = "mqtt"
    FOLDER = "folder"
    MODBUS = "modbus"


class Ingest:
    def __init__(self, outbox: Outbox, limits: Limits, burst_every_s: float | None) -> None:
        self._outbox = outbox
        self._limiter = RateLimiter(limits)
        self._burst_every_s = burst_every_s
        now_s = time.monotonic()
        self._letters = TokenBucket(_LETTER_BYTES_PER_S, _LETTER_BYTES_AT_ONCE, now_s)
        self._log_lines = TokenBucket(_LOG_LINES_PER_S, _LOG_LINES_AT_ONCE, now_s)
        for via in Input:
            for counter in (metrics.TAKEN, metrics.REFUSED, metrics.PUSHED_BACK):
                counter.labels(via)

    async def offer(
        self, via: Input, items: Sequence[Item], patient: bool = False
    ) -> asyncio.Future[None] | None:
        """Take one asset's items, all or none. Return what to await until they are safe, if any.

        Raises `BadInputError`, and `SpoolFullError` unless the caller is patient.
        """
        for item in items:
            check_time(item.time_ns, time.time_ns())
        size = sum(item.samples.nbytes for item in items if isinstance(item, Block))
        if wait_s := self._limiter.charge(items[0].asset, size, time.monotonic()):
            metrics.THROTTLED_SECONDS.inc(wait_s)
            await asyncio.sleep(wait_s)
        outputs = [sample_record(kept) for item in items for kept in self._kept(item)]
        safe = None
        while outputs and safe is None:
            try:
                safe = await self._outbox.put(outputs)
            except SpoolFullError:
                metrics.PUSHED_BACK.labels(via).inc()
                if not patient:
                    raise
        metrics.TAKEN.labels(via).inc(len(items))
        metrics.RECORDS_IN.labels(SAMPLES.name).inc(len(items))
        return safe

    def refuse(self, via: Input, asset: str, payload: bytes, reason: str) -> None:
        """Count every refusal, but log and keep only so many that a flood fills nothing."""
        metrics.REFUSED.labels(via).inc()
        now_s, asset = time.monotonic(), asset[:MAX_NAME_LENGTH]
        if self._log_lines.take(1, now_s):
            log.warning("refused", input=via, asset=asset, reason=reason)
        if self._letters.take(max(len(payload), LEAST_COST_BYTES), now_s):
            letter = set_aside(asset, payload, reason, time.time_ns())
            metrics.DEAD_LETTERS.inc(self._outbox.put_if_idle(letter))

    def _kept(self, item: Item) -> Sequence[Item]:
        if self._burst_every_s and isinstance(item, Block):
            return thin(item, self._burst_every_s)
        return [item]
