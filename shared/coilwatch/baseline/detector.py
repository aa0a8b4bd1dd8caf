"""One asset's baseline: learnt from its running, then frozen, or it would learn a slow fault."""

from collections.abc import Mapping

from pydantic import Field

from coilwatch.baseline.assessment import ABNORMAL_CHANGE, Assessment, Departure, likely_causes
from coilwatch.baseline.commissioning import Commissioning, Progress
from coilwatch.baseline.flux import FluxModel
from coilwatch.baseline.hum import HumModel
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reservoir import Reservoir
from coilwatch.baseline.table import THRESHOLD, Expectation, columns
from coilwatch.features.catalogue import describe
from coilwatch.schema.documents import Document
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN
from coilwatch.signals.sources import Kind

__all__ = ["ABNORMAL_CHANGE", "Assessment", "Baseline", "Commissioning", "OperatingReadings"]

_DEPARTURES_SHOWN = 5


class Baseline(Document):
    """Each source is commissioned for itself, so one that was dead at first is learnt later."""

    revision: int = 0
    """Changes whenever the watch needs storing again, which it never does once frozen."""
    memories: dict[Kind, Reservoir] = Field(default_factory=dict)

    def observe(
        self,
        indicators: Mapping[str, float],
        operating: OperatingReadings,
        time_ns: int,
        commissioning: Commissioning,
    ) -> Assessment:
        """Judge the sources that are commissioned, and learn from the others."""
        observation = Observation.of(indicators, operating)
        expectations = self._expect(observation)
        state = _passing_state(observation, expectations)
        if state is None and len(expectations) < len(observation.sources):
            self._learn(observation, time_ns, commissioning)
        return _assess(observation, expectations, state, self.progress(time_ns, commissioning))

    def judge(self, indicators: Mapping[str, float], operating: OperatingReadings) -> Assessment:
        """Judge by a baseline that is complete, and learn nothing."""
        observation = Observation.of(indicators, operating)
        expectations = self._expect(observation)
        state = _passing_state(observation, expectations)
        return _assess(observation, expectations, state, Progress(1.0))

    def progress(self, time_ns: int, commissioning: Commissioning) -> Progress:
        """Return the progress of the source that has the furthest to go."""
        if not self.memories:
            return Progress(0.0, "a first observation of the unit energised")
        each = (_progress(memory, time_ns, commissioning) for memory in self.memories.values())
        return min(each, key=lambda progress: progress.share)

    def _expect(self, observation: Observation) -> dict[Kind, Expectation]:
        expectations: dict[Kind, Expectation] = {}
        thd_change = 0.0
        for kind, (names, values) in observation.sources.items():
            memory = self.memories.get(kind)
            if memory is None or not memory.frozen or memory.names != names:
                continue
            if isinstance(model := memory.model, HumModel):
                expectations[kind] = model.expect(values, observation.conditions, thd_change)
                continue
            expectations[kind] = expectation = model.expect(values)
            if isinstance(model, FluxModel) and expectation.undecided is None:
                thd = columns(names)["thd"][0]
                thd_change = abs(values[thd] - expectation.values[thd])
        return expectations

    def _learn(self, observation: Observation, time_ns: int, commissioning: Commissioning) -> None:
        for kind, (names, values) in observation.worth_learning().items():
            before = memory = self.memories.get(kind)
            if memory is None or memory.names != names:
                memory = Reservoir(kind=kind, names=names, started_ns=time_ns)
            if memory.frozen:
                continue
            enough = commissioning.observations
            memory = memory.after(values, observation.conditions, time_ns, enough)
            if _progress(memory, time_ns, commissioning).share == 1:
                memory = memory.freeze()
            if memory is not before:
                self.memories[kind] = memory
                self.revision += 1


def _progress(memory: Reservoir, time_ns: int, commissioning: Commissioning) -> Progress:
    if memory.frozen:
        return Progress(1.0)
    elapsed_s = max(time_ns - memory.started_ns, 0) / 1e9
    return commissioning.progress(elapsed_s, memory.observations, memory.load_coverage)


def _passing_state(
    observation: Observation, expectations: Mapping[Kind, Expectation]
) -> str | None:
    """Return `de_energised` or `transient`, if the unit is not in steady service."""
    if observation.lacks_voltage:
        return DE_ENERGISED
    if any(expectation.undecided == TRANSIENT for expectation in expectations.values()):
        return TRANSIENT
    if Kind.VIBRATION not in expectations:
        return DE_ENERGISED if observation.looks_dead else None
    # An accelerometer that fell off must not silence a flux that shows the unit at work.
    is_loaded = Kind.FLUX in expectations and expectations[Kind.FLUX].undecided is None
    is_silent = expectations[Kind.VIBRATION].undecided == DE_ENERGISED
    return DE_ENERGISED if is_silent and not is_loaded else None


def _assess(
    observation: Observation,
    expectations: Mapping[Kind, Expectation],
    state: str | None,
    progress: Progress,
) -> Assessment:
    expected: dict[str, float] = {}
    values: dict[str, float] = {}
    deviations: dict[str, float] = {}
    for kind, expectation in expectations.items():
        names, seen = observation.sources[kind]
        expected.update(zip(names, expectation.values, strict=True))
        # A saturated core upsets flux and hum, but is no excuse for a discharge.
        if state is None or (state == TRANSIENT and kind is Kind.ULTRASOUND):
            for column, deviation in expectation.deviations.items():
                if deviation:
                    values[names[column]], deviations[names[column]] = seen[column], deviation

    worst = sorted(deviations, key=lambda name: -abs(deviations[name]))[:_DEPARTURES_SHOWN]
    departures = tuple(
        Departure(name, about.channel, about.unit, values[name], expected[name], deviations[name])
        for name, about in zip(worst, map(describe, worst), strict=True)
    )
    score = abs(departures[0].deviations) / THRESHOLD if departures else 0.0
    if score >= 1:
        causes = likely_causes(deviations, THRESHOLD)
        return Assessment(ABNORMAL_CHANGE, score, progress, departures, causes, expected)
    # Only a verdict from every commissioned source may help to clear an alarm.
    is_whole = bool(expectations) and not any(e.undecided for e in expectations.values())
    label = state or (NORMAL if is_whole else UNKNOWN)
    return Assessment(label, score, progress, departures, (), expected)
