"""Decides what becomes of a request: checks, rate limits, burst capture and dead letters.

Every input and the local pipeline call it. It never blocks, and needs no broker or thread.
"""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import structlog

from coilwatch.errors import BadInputError
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema.records import Output
from coilwatch.serving import metrics
from coilwatch.signals.captures import MAX_NAME_LENGTH, blocks_in
from coilwatch.signals.readings import Reading
from coilwatch_gateway import validation
from coilwatch_gateway.burst_capture import thin
from coilwatch_gateway.rate_limit import (
    LEAST_COST_BYTES,
    Limits,
    RateLimiter,
    TokenBucket,
    Traffic,
)
from coilwatch_gateway.validation import Item

_LETTER_BYTES_PER_S = 1_000
_LETTER_BYTES_AT_ONCE = 4_000_000
_LOG_LINES_PER_S = 0.2
_LOG_LINES_AT_ONCE = 50
_REPEAT_WITHIN_S = 3600

log = structlog.get_logger()


class InputName(StrEnum):
    GRPC = "grpc"
    MQTT = "mqtt"
    FOLDER = "folder"
    MODBUS = "modbus"


@dataclass(frozen=True)
class Admission:
    """What to publish for one request, and what to tell its sender."""

    records: Sequence[Output] = ()
    """For the samples topic, all of one asset. Burst capture may leave none."""
    letter: Output | None = None
    refusal: str = ""
    """Why nothing was taken, or empty."""
    warning: str = ""
    """What was dropped from the records or corrected in them, or empty."""
    items: int = 0
    """How many blocks, bursts and readings were taken."""
    traffic: Traffic = Traffic.READINGS
    due_s: float = 0.0
    """The monotonic time from which the rate limit lets the records go to Kafka."""
    hold_s: float = 0.0
    """How long the sender must wait first, because the spool defers no more for its asset."""

    @property
    def outputs(self) -> list[Output]:
        return [*self.records, *([self.letter] if self.letter else [])]


class _ReportBudget:
    """Bounds the dead letters and log lines that a flood can cause."""

    def __init__(self, now_s: float) -> None:
        self.letter_bytes = TokenBucket(_LETTER_BYTES_PER_S, _LETTER_BYTES_AT_ONCE, now_s)
        self.log_lines = TokenBucket(_LOG_LINES_PER_S, _LOG_LINES_AT_ONCE, now_s)


class Intake:
    """Call it from one thread. Bad input gives a refusal, never an exception."""

    def __init__(self, limits: Limits | None = None, burst_every_s: float | None = None) -> None:
        self.limiter = RateLimiter(limits or Limits())
        self._burst_every_s = burst_every_s
        self._reported_since_s = now_s = time.monotonic()
        self._reported: set[Hashable] = set()
        # Apart, so that one sender's flood does not hide another's first mistake.
        self._first_reports, self._repeated_reports = _ReportBudget(now_s), _ReportBudget(now_s)

    def admit_request(self, request: PushRequest, now_ns: int, shared: bool = False) -> Admission:
        """Take a gRPC request. `shared` is as in `admit`."""
        try:
            item = validation.unpack(request)
        except BadInputError as error:
            asset, payload = validation.asset_of(request), request.SerializeToString()
            return self.refuse(InputName.GRPC, asset, payload, str(error), now_ns)
        return self.admit(InputName.GRPC, [item], now_ns, request.SerializeToString, shared=shared)

    def admit(
        self,
        via: InputName,
        items: Sequence[Item],
        now_ns: int,
        payload: Callable[[], bytes] = bytes,
        size_bytes: int = 0,
        shared: bool = False,
    ) -> Admission:
        """Take one reading, or blocks and bursts of one capture: all or none.

        `payload` gives the request as it came, for a dead letter. `size_bytes` is charged if it
        is more than the samples' size. `shared` says that other assets wait behind this one, so
        that live data too far over the rate limit is refused, and not held.
        """
        first, now_s = items[0], time.monotonic()
        traffic, warnings = _traffic_of(first), {}
        if isinstance(first, Reading):
            reading, clock_warning = validation.with_credible_time(first, now_ns)
            warnings = {**reading.dropped, **({"time": clock_warning} if clock_warning else {})}
            items = [reading]
        blocks = (b for item in items if not isinstance(item, Reading) for b in blocks_in(item))
        size_bytes = max(size_bytes, sum(block.samples.nbytes for block in blocks))
        try:
            for item in items:
                validation.check_time(item.time_ns, now_ns)
            if shared and traffic is not Traffic.HISTORY:
                self.limiter.check_debt(first.asset, traffic, now_s)
            delay_s = self.limiter.charge(first.asset, traffic, size_bytes, now_s)
        except BadInputError as error:
            return self.refuse(via, first.asset, payload(), str(error), now_ns)
        records = [validation.sample_record(kept) for item in items for kept in self._kept(item)]
        admission = Admission(records, items=len(items), traffic=traffic, due_s=now_s + delay_s)
        if delay_s:
            # The delay includes that of the requests before this one.
            own_s = max(size_bytes, LEAST_COST_BYTES) / self.limiter.bytes_per_s
            metrics.THROTTLED_SECONDS.inc(min(delay_s, own_s))
            if not shared or traffic is Traffic.HISTORY:
                admission = replace(admission, hold_s=max(0, delay_s - self.limiter.max_delay_s))
        if not warnings:
            return admission
        metrics.WARNED.labels(via).inc()
        warning = ". ".join(warnings.values())
        if self._is_repeat(key := (first.asset, *warnings)):
            return replace(admission, warning=warning)
        reason = f"the reading was taken, but {warning}"
        letter = self._report(key, "taken with a warning", via, payload(), reason, now_ns)
        return replace(admission, letter=letter, warning=warning)

    def refuse(
        self, via: InputName, asset: str, payload: bytes, reason: str, now_ns: int
    ) -> Admission:
        """Count every refusal, but log and keep only so many that a flood fills nothing."""
        metrics.REFUSED.labels(via).inc()
        letter = self._report((asset[:MAX_NAME_LENGTH],), "refused", via, payload, reason, now_ns)
        return Admission(letter=letter, refusal=reason)

    def _report(
        self,
        key: tuple[str, ...],
        event: str,
        via: InputName,
        payload: bytes,
        reason: str,
        now_ns: int,
    ) -> Output | None:
        """Log it and return its dead letter, within the budget. `key` starts with the asset."""
        asset, now_s = key[0], time.monotonic()
        budget = self._repeated_reports if self._is_repeat(key) else self._first_reports
        if budget.log_lines.take(1, now_s):
            log.warning(event, input=via, asset=asset, reason=reason)
        cost = min(max(len(payload), LEAST_COST_BYTES), _LETTER_BYTES_AT_ONCE / 2)
        if not budget.letter_bytes.take(cost, now_s):
            return None
        self._reported.add(key)
        return validation.set_aside(asset, payload, reason, now_ns)

    def _is_repeat(self, key: Hashable) -> bool:
        if time.monotonic() > self._reported_since_s + _REPEAT_WITHIN_S:
            self._reported_since_s, self._reported = time.monotonic(), set()
        return key in self._reported

    def _kept(self, item: Item) -> Sequence[Item]:
        if not self._burst_every_s or isinstance(item, Reading) or item.capture.windows == 1:
            return [item]
        return [part for block in blocks_in(item) for part in thin(block, self._burst_every_s)]


def _traffic_of(item: Item) -> Traffic:
    if isinstance(item, Reading):
        return Traffic.HISTORY if item.backfill else Traffic.READINGS
    return Traffic.HISTORY if item.capture.backfill else Traffic.BLOCKS
