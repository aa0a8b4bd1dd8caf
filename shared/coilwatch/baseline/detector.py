"""One asset's baseline: learnt from its running, then frozen, or it would learn a slow fault."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from coilwatch.baseline.assessment import ABNORMAL_CHANGE, Assessment, SensorComparison, assess
from coilwatch.baseline.channels import LearntChannels, check_units, learnt_channels
from coilwatch.baseline.commissioning import Commissioning, CommissioningProgress
from coilwatch.baseline.coverage import top_order_of, unseen_faults
from coilwatch.baseline.migration import reservoirs_of
from coilwatch.baseline.model import THRESHOLD, Past
from coilwatch.baseline.observation import Observation, OperatingReadings, SensorIndicators
from coilwatch.baseline.regression import robust_scatter
from coilwatch.baseline.reservoir import MOST_STATES, Reservoir
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import JOINER
from coilwatch.schema.documents import Document
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT
from coilwatch.signals.sources import Kind, Source

__all__ = ["ABNORMAL_CHANGE", "Assessment", "Baseline", "Commissioning", "OperatingReadings"]

_MOST_RESERVOIRS = 4
"""Of one sensor. It gets another only when it gains indicators, as with a higher sample rate."""


class Reference(NamedTuple):
    """An indicator's healthy median and standard deviation, over every load that was learnt."""

    expected: float
    scatter: float


class Baseline(Document):
    """Each sensor is commissioned for itself, so one that was dead at first is learnt later."""

    revision: int = 0
    """Changes whenever the baseline needs storing again, which is seldom once it is frozen."""
    reservoirs: list[Reservoir] = Field(default_factory=list)
    channels: dict[Kind, LearntChannels] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and "memories" in stored:
            return stored | {"reservoirs": reservoirs_of(stored["memories"])}
        return stored

    def observe(
        self,
        indicators: Mapping[str, float],
        operating: OperatingReadings,
        time_ns: int,
        commissioning: Commissioning,
        sensitivity: float = 1.0,
    ) -> Assessment:
        """Judge the sensors that are commissioned, and learn from the others."""
        observation, limit = Observation.of(indicators, operating), THRESHOLD / sensitivity
        assessment = self._assess(observation, limit, commissioning, learns=True)
        if assessment.score >= 1 or assessment.advisories:
            self._keep_departures(observation, assessment.compared, limit, time_ns)
        is_steady = assessment.label not in (DE_ENERGISED, TRANSIENT)
        if is_steady and assessment.fault_score < 1 and observation.reads_energised is not False:
            revision = self.revision
            for sensor in observation.sensors.values():
                if observation.is_learnable(sensor):
                    self._learn(sensor, observation, time_ns, commissioning)
            if revision != self.revision:
                return replace(assessment, progress=self.progress(commissioning))
        return assessment

    def judge(self, indicators: Mapping[str, float], operating: OperatingReadings) -> Assessment:
        """Judge by the sensors that are commissioned, and learn nothing."""
        return self._assess(Observation.of(indicators, operating), THRESHOLD, Commissioning())

    def progress(self, commissioning: Commissioning) -> CommissioningProgress:
        """Return the progress of the sensor that has the furthest to go before it is judged."""
        if not self.reservoirs:
            return CommissioningProgress(0.0, "a first observation of the unit energised")
        if all(one.frozen for one in self.reservoirs):
            return CommissioningProgress(1.0)
        judged = {part for one in self.reservoirs if one.frozen for part in _parts(one.sensor)}
        best: dict[str, CommissioningProgress] = {}
        for one in self.reservoirs:
            if not judged.issuperset(_parts(one.sensor)):
                new = one.progress(commissioning)
                best[one.sensor] = max(best.get(one.sensor, new), new, key=_share)
        return min(best.values(), key=_share, default=CommissioningProgress(1.0))

    def reference(self) -> dict[str, Reference]:
        """Return the healthy value and scatter of each indicator that is commissioned."""
        found: dict[str, Reference] = {}
        for reservoir in self.reservoirs:
            if reservoir.frozen:
                rows = Past(reservoir.names, reservoir.samples).rows()
                medians = np.median(rows, axis=0)
                each = map(Reference, medians.tolist(), robust_scatter(rows - medians).tolist())
                found.update(zip(reservoir.names, each, strict=True))
        return found

    def check_units(self, sources: Sequence[Source]) -> None:
        """Record each channel's unit, or raise BadInputError if it is not the one recorded."""
        for source in sources:
            now = learnt_channels(source)
            if source.kind not in self.channels:
                self.channels[source.kind] = now
                self.revision += 1
            elif now != self.channels[source.kind]:
                check_units(source.kind, now, self.channels[source.kind])

    def accept(self, condition: str) -> None:
        """Add as a healthy state what was observed in the latest spell of a condition.

        Only that state is added, so a change that goes on growing is found again. Raises
        BadInputError, and changes nothing, if a sensor has no room for another.
        """
        departed = [one for one in self.reservoirs if condition in one.departed]
        if any(len(one.states) >= MOST_STATES for one in departed):
            raise BadInputError(
                f"the baseline already holds {MOST_STATES} added states; relearn it instead"
            )
        for one in departed:
            states = (*one.states, one.departed[condition])
            others = {name: seen for name, seen in one.departed.items() if name != condition}
            self._swap(one, one.replace(states=states, departed=others))

    def keep_departures_of(self, conditions: Collection[str]) -> None:
        """Forget the spells of all other conditions, so that `accept` adds none that has ended."""
        for one in self.reservoirs:
            if one.departed and one.departed.keys() - conditions:
                kept = {name: seen for name, seen in one.departed.items() if name in conditions}
                self._swap(one, one.replace(departed=kept))

    def _assess(
        self,
        observation: Observation,
        limit: float,
        commissioning: Commissioning,
        learns: bool = False,
    ) -> Assessment:
        compared = [
            SensorComparison(one, one.compare(observation.indicators, observation.point))
            for one in self.reservoirs
            if one.frozen and one.sensor in observation.sensors
        ]
        progress = self.progress(commissioning)
        unseen = _unseen(observation, compared, learns)
        return assess(observation, compared, progress, limit, unseen)

    def _learn(
        self,
        sensor: SensorIndicators,
        observation: Observation,
        time_ns: int,
        commissioning: Commissioning,
    ) -> None:
        own = [one for one in self.reservoirs if one.sensor == sensor.prefix]
        if len(own) == 1 and own[0].frozen and own[0].names == sensor.names:
            return
        if not any(_holds(one.names, sensor.names, exactly=not one.frozen) for one in own):
            learning = [one for one in own if not one.frozen]
            if len(own) >= _MOST_RESERVOIRS and learning:
                self.reservoirs.remove(min(learning, key=lambda one: one.observations))
            if len(own) < _MOST_RESERVOIRS or learning:
                self.reservoirs.append(Reservoir(sensor=sensor.prefix, names=sensor.names))
        for one in [one for one in self.reservoirs if not one.frozen]:
            if one.sensor == sensor.prefix and _holds(sensor.names, one.names, exactly=False):
                new = one.learning(
                    observation.indicators, observation.point, time_ns, commissioning
                )
                is_done = new.progress(commissioning).share == 1
                self._swap(one, new.replace(frozen=True) if is_done else new)

    def _keep_departures(
        self,
        observation: Observation,
        compared: Sequence[SensorComparison],
        limit: float,
        time_ns: int,
    ) -> None:
        for one in compared:
            new = one.reservoir
            for condition in sorted(one.conditions(limit)):
                new = new.departing(condition, observation.indicators, observation.point, time_ns)
            self._swap(one.reservoir, new)

    def _swap(self, old: Reservoir, new: Reservoir) -> None:
        if new is not old:
            self.reservoirs = [new if one is old else one for one in self.reservoirs]
            self.revision += 1


def _unseen(
    observation: Observation, compared: Sequence[SensorComparison], learns: bool
) -> dict[str, str]:
    """A kind shows what both its past and its present sample rate reach.

    One that is being learnt is not missing. The progress of its commissioning tells of it.
    """
    judged = {one.reservoir.kind for one in compared}
    top_orders = {
        one.kind: top_order_of(one.names)
        for one in observation.sensors.values()
        if learns and one.kind not in judged and observation.is_learnable(one)
    }
    for reservoir, comparison in compared:
        if not comparison.undecided:
            kind = reservoir.kind
            now = (s.names for s in observation.sensors.values() if s.kind is kind)
            top = min(map(top_order_of, (reservoir.names, *now)))
            top_orders[kind] = max(top, top_orders.get(kind, 0))
    return unseen_faults(top_orders)


@lru_cache(maxsize=1024)
def _holds(names: tuple[str, ...], others: tuple[str, ...], exactly: bool) -> bool:
    return set(names) == set(others) if exactly else set(names) >= set(others)


@lru_cache(maxsize=1024)
def _parts(prefix: str) -> frozenset[tuple[str, str]]:
    """Return a sensor's channels, so that one whose axes are each judged awaits nothing."""
    kind, _, channels = prefix.removesuffix("/").partition("/")
    return frozenset((kind, channel) for channel in channels.split(JOINER))


def _share(progress: CommissioningProgress) -> float:
    return progress.share
