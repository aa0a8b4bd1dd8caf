"""Tells a quiet fleet from a dead or lagging pipeline, by alerting's heartbeats."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from coilwatch.broker.partitioning import partition_of
from coilwatch.schema.alarms import Heartbeat

SILENT_AFTER = timedelta(seconds=35)
"""Three heartbeats missed."""
_BEHIND_AFTER_S = 45
"""Three times what windowing reports while it keeps up."""


@dataclass(frozen=True)
class PipelineHealth:
    partitions: int
    silent: frozenset[int]
    alerting_behind_s: dict[int, float]
    windowing_behind_s: dict[int, float]
    """Both are by partition, for those that are behind."""
    last: datetime | None
    """The newest heartbeat of the silent partitions, or of all if none is silent."""
    absent_models: tuple[str, ...]

    @property
    def is_dead(self) -> bool:
        return len(self.silent) == self.partitions

    @cached_property
    def impaired(self) -> frozenset[int]:
        """The partitions on which a fault that began now would not be seen within a minute."""
        return self.silent.union(self.alerting_behind_s, self.windowing_behind_s)

    @property
    def watches_all(self) -> bool:
        return not self.impaired

    def watches(self, asset: str) -> bool:
        return self.watches_all or partition_of(asset, self.partitions) not in self.impaired


class Heartbeats:
    def __init__(self, partitions: int) -> None:
        self._partitions = partitions
        self._latest: dict[int, tuple[datetime, Heartbeat]] = {}

    def add(self, heartbeat: Heartbeat, time: datetime) -> None:
        self._latest[heartbeat.partition] = time, heartbeat

    def health(self, now: datetime) -> PipelineHealth:
        alive = {n: beat for n, (time, beat) in self._latest.items() if now - time <= SILENT_AFTER}
        silent = frozenset(range(self._partitions)) - alive.keys()
        times = (time for n, (time, _) in self._latest.items() if n in silent or not silent)
        return PipelineHealth(
            self._partitions,
            frozenset(silent),
            _behind({n: beat.behind_s for n, beat in alive.items()}),
            _behind({n: beat.windowing_behind_s for n, beat in alive.items()}),
            max(times, default=None),
            tuple(sorted({model for beat in alive.values() for model in beat.absent_models})),
        )


def _behind(lags_s: dict[int, float]) -> dict[int, float]:
    return {partition: lag_s for partition, lag_s in lags_s.items() if lag_s > _BEHIND_AFTER_S}
