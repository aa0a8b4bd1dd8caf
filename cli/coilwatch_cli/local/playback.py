"""Plays past data through the local pipeline, with the clock following the data's own time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from coilwatch.schema import topics
from coilwatch.signals.readings import Reading
from coilwatch.stream.local import ManualClock
from coilwatch_alerting.handlers import measurements, timers
from coilwatch_cli.local.pipeline import LocalPipeline

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from coilwatch.models.classifier import Classifier
    from coilwatch.schema.alarms import AssetCondition
    from coilwatch.schema.records import Record
    from coilwatch.signals.captures import Block
    from coilwatch_alerting.rules.policy import Fleet

_TIMERS_EVERY_NS = 3600 * 10**9
_PUBLISH_EVERY_NS = 7 * 24 * _TIMERS_EVERY_NS
_SETTLED_AFTER_NS = 15 * 10**9
"""A window waits 10 s for a late source, and a condition is published at most every 10 s."""


class Playback:
    """The timers run once an hour of the data's time, and at the end of each unusual gap.

    A reading goes straight to alerting's handler: encoding it twice and storing the state would
    cost several times more than judging it. What it leads to has the reading's own time, and is
    published within a week of the data's time.
    """

    def __init__(
        self,
        classifiers: Iterable[Classifier] = (),
        fleet: Fleet | None = None,
        publish: Callable[[Record], None] | None = None,
    ) -> None:
        self.clock = ManualClock()
        self.pipeline = LocalPipeline(classifiers, fleet, publish, clock=self.clock)
        # A new processor would lack the readings since the last publication.
        self.pipeline.alerting.recovers = False
        self._timers_ns = self._published_ns = self._gap_ns = 0

    async def feed(self, items: Iterable[Block | Reading]) -> list[str]:
        """Deliver each item at its own time, or at once if that is past. Return any refusals."""
        refusals = []
        for item in items:
            await self.advance(item.time_ns)
            if isinstance(item, Reading):
                asset = self.pipeline.alerting.processor.store.asset(item.asset)
                measurements.on_reading(asset, item, self.clock.now_ns)
            else:
                refusals += await self.pipeline.push([item])
        return refusals

    async def advance(self, to_ns: int) -> None:
        """Move the clock on. In a long gap, the timers run after 1, 2, 4... hours."""
        from_ns, step_ns = self.clock.now_ns or to_ns, _TIMERS_EVERY_NS
        if (gap_ns := to_ns - from_ns) > _SETTLED_AFTER_NS and self._has_open_windows():
            await self._publish_at(from_ns + _SETTLED_AFTER_NS)
        while step_ns < gap_ns:
            await self._run_timers_at(from_ns + step_ns)
            step_ns *= 2
        self.clock.now_ns = max(from_ns, to_ns)
        if gap_ns > 0:
            if gap_ns > 2 * self._gap_ns or to_ns - self._timers_ns >= _TIMERS_EVERY_NS:
                await self._run_timers_at(to_ns)
            self._gap_ns = gap_ns

    async def finish(self) -> dict[str, AssetCondition]:
        """Cut the windows that still wait, publish all, and return each asset's condition."""
        await self._publish_at(self.clock.now_ns + _SETTLED_AFTER_NS)
        return self.pipeline.conditions()

    def _has_open_windows(self) -> bool:
        position = self.pipeline.log.position(topics.SAMPLES)
        return position.rewind < position.processed

    async def _run_timers_at(self, now_ns: int) -> None:
        if now_ns - self._published_ns >= _PUBLISH_EVERY_NS:
            await self._publish_at(now_ns)
            return
        self.clock.now_ns = self._timers_ns = now_ns
        for asset in self.pipeline.alerting.processor.store.assets.values():
            timers.on_tick(asset, now_ns)

    async def _publish_at(self, now_ns: int) -> None:
        self.clock.now_ns = self._timers_ns = self._published_ns = now_ns
        await self.pipeline.tick()
