"""Plays past data through the local pipeline, with the clock following the data's own time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from coilwatch.signals.readings import Reading
from coilwatch.stream.local import ManualClock
from coilwatch_alerting.handlers.measurements import on_reading
from coilwatch_cli.local.pipeline import LocalPipeline

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from coilwatch.models.classifier import Classifier
    from coilwatch.schema.alarms import AssetCondition
    from coilwatch.schema.records import Record
    from coilwatch.signals.captures import Block
    from coilwatch_alerting.rules.policy import Fleet

_TICK_EVERY_NS = 3600 * 10**9
_SETTLED_AFTER_NS = 15 * 10**9
"""A window waits 10 s for a late source, and a condition is published at most every 10 s."""


class Playback:
    """The timers run once an hour of the data's time, and at the end of each unusual gap.

    A reading goes straight to alerting's handler: encoding it twice and storing the state would
    cost several times more than judging it. What it leads to is published at the next tick, with
    the reading's own time.
    """

    def __init__(
        self,
        classifiers: Iterable[Classifier] = (),
        fleet: Fleet | None = None,
        publish: Callable[[Record], None] | None = None,
    ) -> None:
        self.clock = ManualClock()
        self.pipeline = LocalPipeline(classifiers, fleet, publish, clock=self.clock)
        # A new processor would lack the readings since the last tick.
        self.pipeline.alerting.recovers = False
        self._ticked_ns = self._gap_ns = 0

    async def feed(self, items: Iterable[Block | Reading]) -> list[str]:
        """Deliver each item at its own time, or at once if that is past. Return any refusals."""
        refusals = []
        for item in items:
            await self.advance(item.time_ns)
            if isinstance(item, Reading):
                asset = self.pipeline.alerting.processor.store.asset(item.asset)
                on_reading(asset, item, self.clock.now_ns)
            else:
                refusals += await self.pipeline.push([item])
        return refusals

    async def advance(self, to_ns: int) -> None:
        """Move the clock on. In a long gap, the timers run after 1, 2, 4... hours."""
        from_ns, step_ns = self.clock.now_ns or to_ns, _TICK_EVERY_NS
        while from_ns + step_ns < to_ns:
            await self._tick_at(from_ns + step_ns)
            step_ns *= 2
        gap_ns = to_ns - from_ns
        self.clock.now_ns = max(from_ns, to_ns)
        if gap_ns > 0:
            if gap_ns > 2 * self._gap_ns or to_ns - self._ticked_ns >= _TICK_EVERY_NS:
                await self._tick_at(to_ns)
            self._gap_ns = gap_ns

    async def finish(self) -> dict[str, AssetCondition]:
        """Cut the windows that still wait, publish all, and return each asset's condition."""
        await self._tick_at(self.clock.now_ns + _SETTLED_AFTER_NS)
        return self.pipeline.conditions()

    async def _tick_at(self, now_ns: int) -> None:
        self.clock.now_ns = self._ticked_ns = now_ns
        await self.pipeline.tick()
