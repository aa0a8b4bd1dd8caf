"""Tells a quiet fleet from a dead pipeline, by alerting's heartbeats."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from coilwatch.broker.partitioning import partition_of
from coilwatch.schema.alarms import Heartbeat

SILENT_AFTER = timedelta(seconds=35)
"""Three heartbeats missed."""
_BEHIND_AFTER = timedelta(seconds=60)


@dataclass(frozen=True)
class PipelineHealth:
    partitions: int
    silent: frozenset[int]
    behind: frozenset[int]
    """Partitions that work, but have not reached the end of their windows for a minute."""
    last: datetime | None
    """The newest heartbeat of the silent partitions, or of all if none is silent."""
    absent_models: tuple[str, ...]

    @property
    def is_dead(self) -> bool:
        return len(self.silent) == self.partitions

    def watches(self, asset: str) -> bool:
        return not self.silent or partition_of(asset, self.partitions) not in self.silent


class Heartbeats:
    def __init__(self, partitions: int) -> None:
        self._partitions = partitions
        self._heard: dict[int, tuple[datetime, Heartbeat]] = {}
        self._caught_up: dict[int, datetime] = {}

    def hear(self, heartbeat: Heartbeat, time: datetime) -> None:
        number = heartbeat.partition
        earlier = self._heard.get(number)
        # A worker that has just started has had no time to catch up.
        if heartbeat.caught_up or earlier is None or time - earlier[0] > SILENT_AFTER:
            self._caught_up[number] = time
        self._heard[number] = time, heartbeat

    def vitals(self, now: datetime) -> PipelineHealth:
        alive = {n: beat for n, (time, beat) in self._heard.items() if now - time <= SILENT_AFTER}
        silent = frozenset(range(self._partitions)) - alive.keys()
        times = (time for n, (time, _) in self._heard.items() if n in silent or not silent)
        return PipelineHealth(
            self._partitions,
            frozenset(silent),
            frozenset(n for n in alive if now - self._caught_up[n] > _BEHIND_AFTER),
            max(times, default=None),
            tuple(sorted({model for beat in alive.values() for model in beat.absent_models})),
        )
