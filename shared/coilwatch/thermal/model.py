"""A unit's thermal model, and the expected temperatures that follow from it sample by sample.

Each probe moves, with one time constant, towards

    ambient + no_load_k + winding_k * K**exponent + core_k * (K**2, lagged by six hours)

where K is the load of its own phase in the first term, and of all three in the second. Natural
and forced cooling each have their own constants.
"""

from dataclasses import dataclass, field
from math import exp, sqrt

from coilwatch.thermal.sampling import Loads, Sample

NATURAL_EXPONENT, FORCED_EXPONENT = 1.6, 2.0
"""Losses go as the load squared. Natural convection improves with the rise; a fan's does not."""
CORE_TIME_CONSTANT_H = 6.0
"""The core and the enclosure warm over hours, and add to what the winding's own losses do."""
ASSUMED_AMBIENT_C = 20.0
"""The yearly mean that transformers are rated for."""
FANS_OFF_C = 50.0
"""Relays are set to stop the fans well above this."""
_SEASONAL_K = 25.0
_SEASONAL_H = 72.0
"""An ambient that is not measured is estimated from the windings, this far and this slowly."""
_SWITCH_EVIDENCE = 4.0
"""The log of the likelihood ratio at which the fans are taken to have switched: about 50 to 1."""
_FAST_H = 1.0


@dataclass(frozen=True, slots=True)
class Cooling:
    time_constant_h: float
    exponent: float
    rises_k: dict[str, tuple[float, float, float]]
    """By place: no_load_k, winding_k and core_k, at the model's `full_load`."""


@dataclass(frozen=True, slots=True)
class Fans:
    cooling: Cooling
    on_above_c: float
    """With the hottest probe above this, they should be running, whatever else is known."""
    off_below_c: float
    step_scatter_k: float
    """Of one sample's change of temperature, about what the model predicts."""


@dataclass(frozen=True, slots=True)
class Scatter:
    """RMS values over the training set, in kelvins."""

    overall: float = 0.0
    common: float = 0.0
    """Of the median of the probes' residuals."""
    apart: dict[str, float] = field(default_factory=dict)
    """By place: of its residual, less that median."""
    fast: float = 0.0
    """Of `Tracker.fast_rise_k`."""


@dataclass(frozen=True, slots=True)
class ThermalModel:
    natural: Cooling
    """The only cooling, if the fans were not seen to switch."""
    fans: Fans | None
    phases: dict[str, int]
    """The index of each place that is a phase."""
    in_amperes: bool
    full_load: float
    """The highest that was learnt from, in amperes or per unit. K is a share of it."""
    heat_range: tuple[float, float]
    """The range of `Tracker.heat` that was learnt from."""
    ambient_range_c: tuple[float, float] | None
    """None if it was learnt without ambient."""
    hottest_range_c: tuple[float, float]
    """Of the hottest probe."""
    only_fan_state: bool | None = None
    """What the fans' signal said, if it never changed."""
    scatter: Scatter = field(default_factory=Scatter)

    @property
    def sustained_share(self) -> float:
        """The highest K that lasted long enough to heat the windings."""
        return sqrt(self.heat_range[1])


@dataclass(slots=True)
class Tracker:
    """Runs a model forward. Measured temperatures tell it only whether the fans run, and where
    to resume after a gap; otherwise the expected values follow from load and ambient alone."""

    expected_c: dict[str, float] = field(default_factory=dict)
    residuals_k: dict[str, float] = field(default_factory=dict)
    """Measured less expected, when each place was last measured."""
    measured_c: dict[str, float] = field(default_factory=dict)
    """Of the last sample."""
    ambient_c: float = ASSUMED_AMBIENT_C
    heat: float = 0.0
    """K squared, lagged as the windings lag it."""
    core_heat: float = 0.0
    fans_on: bool = False
    switch_evidence: float = 0.0
    surplus_k: dict[str, float] = field(default_factory=dict)
    """How much more each place has gained in about the last hour than its load could give it."""
    trailing_k: dict[str, float] = field(default_factory=dict)
    """Each place's residual, lagged by an hour."""
    trailing_c: dict[str, float] = field(default_factory=dict)
    """The same of its temperature."""

    def advance(self, model: ThermalModel, sample: Sample, loads: Loads, hours: float) -> None:
        """Move on to a sample. `hours` is the time since the last one, or 0 after a gap."""
        places = model.natural.rises_k
        measured = {p: c for p, c in sample.temperatures_c.items() if p in places}
        full = model.full_load
        first, middle, last = loads[0] / full, loads[1] / full, loads[2] / full
        square = (first**2 + middle**2 + last**2) / 3
        shares = [first, middle, last, square**0.5]
        self._follow_ambient(model, sample, hours)
        if hours:
            self.heat += (square - self.heat) * _gain(hours, model.natural.time_constant_h)
            self.core_heat += (square - self.core_heat) * _gain(hours, CORE_TIME_CONSTANT_H)
            self._step(model, sample, measured, shares, hours)
        else:
            self.heat = self.core_heat = square
            self.expected_c, self.surplus_k, self.trailing_k, self.trailing_c = {}, {}, {}, {}
        expected, residuals = self.expected_c, self.residuals_k
        for place, degrees in measured.items():
            if place in expected:
                residuals[place] = degrees - expected[place]
            else:
                # What the load did in a gap is unknown, so a gap neither adds nor hides a residual.
                expected[place] = degrees - residuals.setdefault(place, 0.0)
        self.measured_c = measured

    def common_k(self) -> float:
        """Return the residual that the probes share: their median, or the lower of two."""
        residuals = sorted([self.residuals_k[place] for place in self.measured_c])
        return residuals[(len(residuals) - 1) // 2] if residuals else 0.0

    def fast_rise_k(self, place: str) -> float:
        """Return the part of the last hour's rise that neither load nor fans explain."""
        if place not in self.surplus_k:
            return 0.0
        return max(
            0.0, min(self.surplus_k[place], self.residuals_k[place] - self.trailing_k[place])
        )

    def _follow_ambient(self, model: ThermalModel, sample: Sample, hours: float) -> None:
        if model.ambient_range_c and sample.ambient_c is not None:
            self.ambient_c = sample.ambient_c
            return
        drift_k = self.ambient_c - ASSUMED_AMBIENT_C + self.common_k() * hours / _SEASONAL_H
        self.ambient_c = ASSUMED_AMBIENT_C + max(-_SEASONAL_K, min(_SEASONAL_K, drift_k))

    def _step(
        self,
        model: ThermalModel,
        sample: Sample,
        measured: dict[str, float],
        shares: list[float],
        hours: float,
    ) -> None:
        gain, targets = self._heading(model, model.natural, shares, hours)
        errors = unexplained = self._step_errors(measured, gain, targets)
        if model.fans:
            forced = self._heading(model, model.fans.cooling, shares, hours)
            forced_errors = self._step_errors(measured, *forced)
            unexplained = {p: min(error, forced_errors[p]) for p, error in errors.items()}
            self._follow_fans(model.fans, sample, errors, forced_errors)
            if self.fans_on:
                gain, targets = forced
        for place, degrees in self.expected_c.items():
            self.expected_c[place] = degrees + (targets[place] - degrees) * gain
        keep = exp(-hours / _FAST_H)
        surplus, trailing, earlier = self.surplus_k, self.trailing_k, self.residuals_k
        trailing_c, self.surplus_k, self.trailing_k, self.trailing_c = self.trailing_c, {}, {}, {}
        for place, error in unexplained.items():
            self.surplus_k[place] = max(0.0, surplus.get(place, 0.0) * keep + error)
            before = earlier[place]
            self.trailing_k[place] = before + (trailing.get(place, before) - before) * keep
            before = self.measured_c[place]
            self.trailing_c[place] = before + (trailing_c.get(place, before) - before) * keep

    def _heading(
        self, model: ThermalModel, cooling: Cooling, shares: list[float], hours: float
    ) -> tuple[float, dict[str, float]]:
        """Return how much of the way each place goes in this step, and to what temperature."""
        ambient_c, core_heat, exponent = self.ambient_c, self.core_heat, cooling.exponent
        phase_of = model.phases.get
        targets = {
            place: ambient_c + idle + winding * shares[phase_of(place, 3)] ** exponent
            + core * core_heat
            for place, (idle, winding, core) in cooling.rises_k.items()
        }  # fmt: skip
        return _gain(hours, cooling.time_constant_h), targets

    def _step_errors(
        self, measured: dict[str, float], gain: float, targets: dict[str, float]
    ) -> dict[str, float]:
        return {
            place: measured[place] - before - (targets[place] - before) * gain
            for place, before in self.measured_c.items()
            if place in measured
        }

    def _follow_fans(
        self, fans: Fans, sample: Sample, if_off: dict[str, float], if_on: dict[str, float]
    ) -> None:
        """Without a signal, the fans are in whichever state explains the latest changes."""
        hottest_c = max(self.measured_c.values(), default=fans.off_below_c)
        evidence, self.switch_evidence = self.switch_evidence, 0.0
        if hottest_c > fans.on_above_c:
            self.fans_on = True
        elif sample.fans_on is not None:
            self.fans_on = sample.fans_on
        elif hottest_c < fans.off_below_c:
            self.fans_on = False
        elif if_off:
            gained = sum([off**2 - if_on[place] ** 2 for place, off in if_off.items()])
            for_on = gained / (2 * len(if_off) * fans.step_scatter_k**2)
            evidence = max(0.0, evidence + (-for_on if self.fans_on else for_on))
            if evidence > _SWITCH_EVIDENCE:
                self.fans_on = not self.fans_on
            else:
                self.switch_evidence = evidence


def _gain(hours: float, time_constant_h: float) -> float:
    return 1 - exp(-hours / time_constant_h)
