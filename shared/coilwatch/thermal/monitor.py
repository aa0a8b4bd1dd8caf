"""One asset's thermal monitor: from samples to expected temperatures and lasting findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import exp

from coilwatch.thermal import checks
from coilwatch.thermal.ageing import HALVING_K
from coilwatch.thermal.findings import Cusum, Finding, Sign
from coilwatch.thermal.fitting import fit_model
from coilwatch.thermal.learning import Learning
from coilwatch.thermal.model import ThermalModel, Tracker
from coilwatch.thermal.phases import Phases, find_phases
from coilwatch.thermal.sampling import Loads, Sample, hours_between
from coilwatch.thermal.stuck_probes import StuckProbes
from coilwatch.thermal.training_set import MOST_PROBES, TrainingSet

_RAISES_AT_H = {
    Sign.ALL_HOT: 6.0,
    Sign.ONE_HOT: 6.0,
    Sign.LOPSIDED: 6.0,
    Sign.UNEVEN: 48.0,
    Sign.COOLER: 24.0,
}
"""An alarm waits out the slowest winding's time constant; the advisory and relearning, days."""
_FAST_CLEARS_AFTER_H = 6.0
_WINDING_H = 3.0
"""The lag of the phases' currents where no model gives one."""
_NEW_INPUTS_H = 24.0
_OF_ALL_PROBES = (Sign.ALL_HOT, Sign.COOLER)
_HOTTER = (Sign.ALL_HOT, Sign.ONE_HOT, Sign.FAST)


@dataclass(frozen=True)
class Settings:
    commissioning_h: float = 14 * 24
    sensitivity: float = 1.0
    """Tolerances are divided by it."""


@dataclass(slots=True)
class ThermalMonitor:
    model: ThermalModel | None = None
    tracker: Tracker = field(default_factory=Tracker)
    tracked_ns: int = 0
    learning: Learning | None = field(default_factory=Learning)
    stuck: StuckProbes = field(default_factory=StuckProbes)
    cusums: dict[str, Cusum] = field(default_factory=dict)
    """By sign and place. One that has run down to nothing is dropped."""
    latest: Sample | None = None
    heats: Loads | None = None
    """Each phase's squared load, lagged."""
    is_judged: bool = False
    """The latest sample was compared with the model, at a load that the model knows."""
    new_inputs_h: float = 0.0
    """How long the sensors have differed from those that the model was learnt from."""

    def observe(self, sample: Sample, training: TrainingSet, settings: Settings) -> float:
        """Judge a sample, and learn from it if that is due. Return the hours that it covers."""
        hours = hours_between(self.latest.time_ns, sample.time_ns) if self.latest else 0.0
        self.latest, self.is_judged = sample, False
        if sample.is_dead:
            return hours
        self._follow_heats(sample, hours)
        groups = find_phases(tuple(sample.temperatures_c))
        expected_c = self.expected_c if self._track(sample) else {}
        moving = self.stuck.moving(sample, hours, expected_c, groups)
        is_unfamiliar = self._judge(sample, hours, moving, groups, settings)
        self._learn(sample, hours, is_unfamiliar, training, settings)
        return hours

    def adopt(self, model: ThermalModel) -> None:
        """Judge by another model from here on."""
        self.model, self.learning, self.new_inputs_h = model, None, 0.0
        self.tracker, self.tracked_ns = Tracker(fans_on=self.tracker.fans_on), 0
        self.cusums.pop(Sign.COOLER, None)

    @property
    def expected_c(self) -> dict[str, float]:
        """For the latest sample, or nothing if it could not be followed."""
        is_current = self.latest and self.latest.time_ns == self.tracked_ns
        return self.tracker.expected_c if is_current else {}

    @property
    def findings(self) -> list[Finding]:
        found = [c.worst for c in self.cusums.values() if c.is_present and c.worst]
        return [one for one in found if one.sign is not Sign.COOLER] + self.stuck.findings

    @property
    def is_doubtful(self) -> bool:
        """A sign has lasted an hour at twice its tolerance, or the like, and is not yet present."""
        signs = (c.worst.sign for c in self.cusums.values() if c.worst and c.hours >= 1)
        return any(sign not in (Sign.COOLER, Sign.UNEVEN) for sign in signs)

    def _follow_heats(self, sample: Sample, hours: float) -> None:
        if (loads := sample.any_loads) is None:
            self.heats = None
            return
        keep = exp(-hours / _WINDING_H) if hours and self.heats else 0.0
        first, middle, last = self.heats or loads
        self.heats = (
            first * keep + loads[0] ** 2 * (1 - keep),
            middle * keep + loads[1] ** 2 * (1 - keep),
            last * keep + loads[2] ** 2 * (1 - keep),
        )

    def _track(self, sample: Sample) -> bool:
        if self.model is None or (loads := sample.loads(self.model.in_amperes)) is None:
            return False
        self.tracker.advance(
            self.model, sample, loads, hours_between(self.tracked_ns, sample.time_ns)
        )
        self.tracked_ns = sample.time_ns
        return True

    def _judge(
        self,
        sample: Sample,
        hours: float,
        moving: dict[str, float],
        groups: tuple[Phases, ...],
        settings: Settings,
    ) -> bool:
        """Run the checks. Tell whether the unit is in a state that the model has yet to learn."""
        for phases in groups:
            found = checks.check_phases(phases, moving, sample, self.heats)
            self._count(found, sample, hours, settings)
        model, tracker = self.model, self.tracker
        places = [place for place in tracker.measured_c if place in moving]
        if model is None or self.tracked_ns != sample.time_ns or not places:
            return False
        is_new_fan_state = {sample.fans_on, model.only_fan_state} == {True, False}
        if is_new_fan_state and max(moving.values()) <= model.hottest_range_c[1]:
            return True
        error_k = checks.extrapolation_error_k(model, tracker)
        found = checks.check_model(model, tracker, sample, places, self.heats, error_k)
        self._count(found, sample, hours, settings)
        self.is_judged = error_k < 2 * HALVING_K
        return error_k > HALVING_K / 2 or (is_new_fan_state and bool(sample.fans_on))

    def _count(
        self, found: Iterable[checks.Check], sample: Sample, hours: float, settings: Settings
    ) -> None:
        cusums = self.cusums
        for sign, place, excess_k, tolerance_k in found:
            ratio = excess_k * settings.sensitivity / tolerance_k
            if ratio <= 1 and not cusums:
                continue
            key = sign if sign in _OF_ALL_PROBES else f"{sign} {place}"
            if sign is Sign.UNEVEN and self._is_in_alarm(place):
                cusums.pop(key, None)
                continue
            if (cusum := cusums.get(key)) is None:
                if ratio <= 1:
                    continue
                cusum = cusums[key] = Cusum()
            if ratio > 1 and (cusum.worst is None or excess_k > cusum.worst.excess_k):
                degrees = sample.temperatures_c[place]
                expected_c = degrees - excess_k
                cusum.worst = Finding(sign, place, sample.time_ns, degrees, expected_c, tolerance_k)
            if sign is not Sign.FAST:
                cusum.add(ratio, hours, sum(self.heats or ()), _RAISES_AT_H[sign])
            elif ratio > 1:
                # Two samples running rule out a glitch.
                cusum.is_present, cusum.hours = cusum.hours > 0, _FAST_CLEARS_AFTER_H
            else:
                cusum.hours = cusum.hours - hours if cusum.is_present else 0.0
            if cusum.hours <= 0:
                del cusums[key]

    def _learn(
        self,
        sample: Sample,
        hours: float,
        is_unfamiliar: bool,
        training: TrainingSet,
        settings: Settings,
    ) -> None:
        """A unit is learnt anew when it runs cooler or its sensors change; never when hotter."""
        if self.model:
            self.new_inputs_h = self.new_inputs_h + hours if _differs(self.model, sample) else 0.0
            cooler = self.cusums.get(Sign.COOLER)
            is_outdated = self.new_inputs_h > _NEW_INPUTS_H or (cooler and cooler.is_present)
            if not (self.learning or is_outdated or is_unfamiliar):
                return
            # Leaving out every warm hour would bias a whole new model.
            is_anew = self.learning is not None and not self.learning.extends
            if any(c.is_present or not is_anew for c in self._hotter_than_model()):
                return
            if is_outdated and (self.learning is None or self.learning.extends):
                self.learning = Learning()
                training.clear()
        self.learning = self.learning or Learning(extends=True)
        if self.learning.count(sample, hours):
            training.add(sample, without=[finding.place for finding in self.stuck.findings])
        if self.learning.progress(settings.commissioning_h) == 1:
            if model := fit_model(training):
                self.adopt(model)
            else:
                self.learning = Learning()

    def _is_in_alarm(self, place: str) -> bool:
        """The alarm for a hot winding stands for its advisory too."""
        cusums = (self.cusums.get(f"{sign} {place}") for sign in (Sign.LOPSIDED, Sign.ONE_HOT))
        return any(cusum and cusum.is_present for cusum in cusums)

    def _hotter_than_model(self) -> list[Cusum]:
        return [c for c in self.cusums.values() if c.worst and c.worst.sign in _HOTTER]


def _differs(model: ThermalModel, sample: Sample) -> bool:
    """Tell whether a sample has a probe or an ambient that the model lacks, or another load."""
    known = model.natural.rises_k.keys()
    return sample.any_loads is not None and (
        sample.loads(model.in_amperes) is None
        or (sample.ambient_c is not None and model.ambient_range_c is None)
        or (len(known) < MOST_PROBES and not sample.temperatures_c.keys() <= known)
    )
