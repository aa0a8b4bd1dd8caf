"""Takes what the intake admits to the outbox, and pushes back on an input when it must wait."""

import asyncio
import time
from collections.abc import Collection

from coilwatch.schema.topics import SAMPLES
from coilwatch.serving import metrics
from coilwatch_gateway.forwarding.outbox import Outbox, SpoolFullError
from coilwatch_gateway.forwarding.spool import size_of
from coilwatch_gateway.intake import Admission, InputName, Intake
from coilwatch_gateway.rate_limit import Traffic


class Ingest:
    def __init__(self, intake: Intake, outbox: Outbox) -> None:
        self.intake = intake
        self._outbox = outbox
        for via in InputName:
            for counter in (metrics.TAKEN, metrics.REFUSED, metrics.WARNED, metrics.PUSHED_BACK):
                counter.labels(via)

    async def submit(
        self,
        via: InputName,
        admission: Admission,
        retry: bool = False,
        behind: Collection[str] = (),
    ) -> asyncio.Future[None] | None:
        """Queue the records, all or none. Return what to await until they are safe, if any.

        Waits for the rate limit and for room. Raises `SpoolFullError` if none comes within
        seconds, unless `retry` is set. `behind` names the assets that share the input. If one of
        them has room and this one has none, it raises at once, so as not to hold them up.
        """
        if admission.letter:
            metrics.DEAD_LETTERS.inc(self._outbox.put_letter(admission.letter))
        if admission.hold_s:
            await asyncio.sleep(admission.hold_s)
        safe = None
        while admission.records and safe is None:
            gives_way = bool(behind) and self._holds_up(admission, behind)
            try:
                safe = await self._outbox.put(
                    admission.records, admission.traffic, admission.due_s, wait=not gives_way
                )
            except SpoolFullError:
                metrics.PUSHED_BACK.labels(via).inc()
                if gives_way or not retry:
                    raise
        metrics.TAKEN.labels(via).inc(admission.items)
        metrics.RECORDS_IN.labels(SAMPLES.name).inc(admission.items)
        return safe

    async def refuse(self, via: InputName, asset: str, payload: bytes, reason: str) -> None:
        await self.submit(via, self.intake.refuse(via, asset, payload, reason, time.time_ns()))

    def _holds_up(self, admission: Admission, behind: Collection[str]) -> bool:
        size, has_room = sum(map(size_of, admission.records)), self._outbox.has_room
        if has_room(own := admission.records[0].key, size, admission.traffic):
            return False
        return any(has_room(k, size, Traffic.BLOCKS) for a in behind if (k := a.encode()) != own)
