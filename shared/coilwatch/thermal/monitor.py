"""One asset's thermal monitor: from samples to expected temperatures and lasting findings."""

from dataclasses import dataclass, field
from math import exp
from typing import NamedTuple

from coilwatch.thermal import checks
from coilwatch.thermal.ageing import HALVING_K
from coilwatch.thermal.findings import CONDITION_OF, HeatSign, ThermalFinding
from coilwatch.thermal.fitting import fit_model
from coilwatch.thermal.instruments import AmbientCheck, LooseProbes, may_be_stale
from coilwatch.thermal.lasting_signs import LastingSigns
from coilwatch.thermal.learning import Learning
from coilwatch.thermal.model import ThermalModel, Tracker
from coilwatch.thermal.phases import Phases, find_phases
from coilwatch.thermal.sampling import Loads, Sample, hours_between
from coilwatch.thermal.stuck_probes import StuckProbes
from coilwatch.thermal.training_set import MOST_PROBES, TrainingSet

_WINDING_H = 3.0
"""The lag of the phases' currents where no model gives one."""
_NEW_INPUTS_H = 24.0
_LONE_SAMPLE_H = 1.0
"""What a sample after a gap counts for in comparing the phases, so that rounds by hand add up."""
_HOTTER = (HeatSign.ALL_HOT, HeatSign.ONE_HOT, HeatSign.FAST)


class ThermalSettings(NamedTuple):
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
    loose: LooseProbes = field(default_factory=LooseProbes)
    ambient: AmbientCheck = field(default_factory=AmbientCheck)
    signs: LastingSigns = field(default_factory=LastingSigns)
    latest: Sample | None = None
    heats: Loads | None = None
    """Each phase's squared load, lagged."""
    is_judged: bool = False
    """The latest sample was compared with the model, at a load that the model knows."""
    is_repeat: bool = False
    """The latest sample has the temperatures and the load of the one before."""
    doubts_meter: bool = False
    """The load is zero or frozen, and the windings show that there is more."""
    new_inputs_h: float = 0.0
    """How long the sensors have differed from those that the model was learnt from."""

    def observe(self, sample: Sample, training: TrainingSet, settings: ThermalSettings) -> float:
        """Judge a sample, and learn from it if that is due. Return the hours that it covers."""
        earlier = self.latest
        hours = hours_between(earlier.time_ns, sample.time_ns) if earlier else 0.0
        sample.ambient_c = self.ambient.believed(sample.ambient_c)
        self.latest, self.is_judged = sample, False
        if sample.is_dead:
            return hours
        self._follow_heats(sample, hours)
        groups = find_phases(tuple(sample.temperatures_c))
        self._check_meter(sample, earlier or sample)
        expected_c = self.expected_c if self._track(sample) else {}
        believed = self._believed_probes(sample, hours, expected_c, groups)
        is_unfamiliar = self._judge(sample, hours, believed, groups, settings)
        if not self.doubts_meter:
            self._learn(sample, hours, is_unfamiliar, training, settings)
        return hours

    def adopt(self, model: ThermalModel) -> None:
        """Judge by another model from here on."""
        self.model, self.learning, self.new_inputs_h = model, None, 0.0
        self.tracker, self.tracked_ns = Tracker(fans_on=self.tracker.fans_on), 0
        self.signs.forget(HeatSign.COOLER)

    @property
    def expected_c(self) -> dict[str, float]:
        """For the latest sample, or nothing if it could not be followed."""
        is_current = self.latest and self.latest.time_ns == self.tracked_ns
        return self.tracker.expected_c if is_current else {}

    @property
    def findings(self) -> list[ThermalFinding]:
        lasting = self.signs.findings if self.signs.cusums else ()
        return [*lasting, *self.loose.found.values(), *self.stuck.findings]

    def forget(self, condition: str) -> None:
        """Make a condition last again before it is found."""
        self.signs.forget(*(sign for sign, of in CONDITION_OF.items() if of == condition))
        if condition == CONDITION_OF[HeatSign.STUCK]:
            self.stuck, self.loose = StuckProbes(), LooseProbes()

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

    def _check_meter(self, sample: Sample, earlier: Sample) -> None:
        """Take the time in which the load was not truly logged as a gap.

        A doubtful meter excuses no temperature above those that the model was learnt from.
        """
        loads, before, model = sample.any_loads, earlier.any_loads, self.model
        has_thawed = self.is_repeat and loads != before
        self.is_repeat = loads == before and sample.temperatures_c == earlier.temperatures_c
        self.doubts_meter = (
            model is not None
            and may_be_stale(loads, before)
            and max(self.tracker.residuals_k.values(), default=0)
            > HALVING_K + model.scatter.overall
            and max(sample.temperatures_c.values()) <= model.hottest_range_c[1] + HALVING_K
        )
        if has_thawed or self.doubts_meter:
            self.tracked_ns = 0

    def _believed_probes(
        self,
        sample: Sample,
        hours: float,
        expected_c: dict[str, float],
        groups: tuple[Phases, ...],
    ) -> dict[str, float]:
        believed = self.stuck.moving(sample, hours, expected_c, groups)
        for phases in groups:
            self.loose.check(phases, sample, hours, self.heats)
        for place in self.loose.hours:
            believed.pop(place, None)
        return believed

    def _track(self, sample: Sample) -> bool:
        if self.model is None or self.doubts_meter:
            return False
        if (loads := sample.loads(self.model.in_amperes)) is None:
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
        believed: dict[str, float],
        groups: tuple[Phases, ...],
        settings: ThermalSettings,
    ) -> bool:
        """Run the checks. Tell whether the unit is in a state that the model has yet to learn."""
        heat, sensitivity = sum(self.heats or ()), settings.sensitivity
        for phases in groups:
            if self.signs.cusums or not checks.phases_agree(phases, believed, sensitivity):
                found = checks.check_phases(phases, believed, sample, self.heats)
                self.signs.count(found, sample, hours or _LONE_SAMPLE_H, heat, sensitivity)
        model, tracker = self.model, self.tracker
        places = [place for place in tracker.measured_c if place in believed]
        if model is None or self.tracked_ns != sample.time_ns or not places:
            return False
        is_new_fan_state = {sample.fans_on, model.only_fan_state} == {True, False}
        if is_new_fan_state and max(believed.values()) <= model.hottest_range_c[1]:
            return True
        error_k = checks.extrapolation_error_k(model, tracker)
        if self.signs.cusums or not checks.model_agrees(tracker, sensitivity):
            found = checks.check_model(model, tracker, sample, places, self.heats, error_k)
            self.signs.count(found, sample, hours, heat, sensitivity)
        self.is_judged = error_k < 2 * HALVING_K
        return error_k > HALVING_K / 2 or (is_new_fan_state and bool(sample.fans_on))

    def _learn(
        self,
        sample: Sample,
        hours: float,
        is_unfamiliar: bool,
        training: TrainingSet,
        settings: ThermalSettings,
    ) -> None:
        """A unit is learnt anew when it runs cooler or its sensors change; never when hotter."""
        if self.model:
            self.new_inputs_h = self.new_inputs_h + hours if _differs(self.model, sample) else 0.0
            is_outdated = self.new_inputs_h > _NEW_INPUTS_H or self.signs.is_present(
                HeatSign.COOLER
            )
            if not (self.learning or is_outdated or is_unfamiliar):
                return
            # Leaving out every warm hour would bias a whole new model.
            is_anew = self.learning is not None and not self.learning.extends
            if any(map(self.signs.is_present if is_anew else self.signs.is_showing, _HOTTER)):
                return
            if is_outdated and (self.learning is None or self.learning.extends):
                self.learning = Learning()
                training.clear()
        self.learning = self.learning or Learning(extends=True)
        if self.learning.count(sample, hours):
            stuck = [finding.place for finding in self.stuck.findings]
            training.add(sample, without=[*stuck, *self.loose.hours])
        if self.learning.progress(settings.commissioning_h) == 1:
            if model := fit_model(training):
                self.adopt(model)
            else:
                self.learning = Learning()


def _differs(model: ThermalModel, sample: Sample) -> bool:
    """Tell whether a sample has a probe or an ambient that the model lacks, or another load."""
    known = model.natural.rises_k.keys()
    return sample.any_loads is not None and (
        sample.loads(model.in_amperes) is None
        or (sample.ambient_c is not None and model.ambient_range_c is None)
        or (len(known) < MOST_PROBES and not sample.temperatures_c.keys() <= known)
    )
