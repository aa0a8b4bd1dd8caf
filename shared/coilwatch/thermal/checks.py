"""What each sample is checked for, and the tolerance of each check."""

from collections.abc import Iterator, Mapping
from math import hypot

from coilwatch.thermal.ageing import HALVING_K
from coilwatch.thermal.findings import HeatSign
from coilwatch.thermal.model import (
    ASSUMED_AMBIENT_C,
    FANS_OFF_C,
    NATURAL_EXPONENT,
    ThermalModel,
    Tracker,
)
from coilwatch.thermal.phases import Phases
from coilwatch.thermal.sampling import Loads, Sample

DEVIATIONS = 3.0
_RISE_SHARE = 0.1
"""Voltage, taps and harmonics move the losses by about this much."""
_PER_K_WARMER = 0.3
"""A winding's resistance grows by 0.4% a kelvin, and with it a rise of 75 K."""
_PER_K_COLDER = 0.7
"""A closed room follows as little as 30% of a winter's fall in the air outside."""
_WEATHER_K = 12.0
"""How far a heat wave takes an ambient that is not measured from its estimate."""
_EXTRAPOLATION_SHARE = 0.5
_UNEVEN_SHARE = 0.25
"""Whatever moves all the windings moves one by up to this much more than another."""
_FAST_K = 15.0
_FAST_DEVIATIONS = 6.0
"""Steps of load between samples give fast errors long tails."""
_LOPSIDED_K = 15.0
"""Thermographers treat 15 K between like parts under like load as a major fault."""
_MIDDLE_K = 10.0
"""The middle limb has two warm neighbours, and runs about this much hotter at full load."""

Check = tuple[HeatSign, str, float, float]
"""A sign, a place, its excess over what is expected of it, and the tolerance, in kelvins."""


def phases_agree(phases: Phases, measured_c: Mapping[str, float], sensitivity: float) -> bool:
    """Tell cheaply that `check_phases` would find nothing over its tolerance."""
    first, middle, last = map(measured_c.get, phases)
    if first is None or middle is None or last is None:
        return False
    apart_k = max(abs(first - last), middle - max(first, last) - _MIDDLE_K)
    return apart_k * sensitivity < _LOPSIDED_K / 2


def model_agrees(tracker: Tracker, sensitivity: float) -> bool:
    """The same for `check_model`: no excess is more than the residuals and zero span."""
    residuals = 0.0, *tracker.residuals_k.values()
    return (max(residuals) - min(residuals)) * sensitivity < HALVING_K


def check_phases(
    phases: Phases, measured_c: Mapping[str, float], sample: Sample, heats: Loads | None
) -> Iterator[Check]:
    """Compare the phases with each other. This needs no past: the outer two are built alike.

    `heats` are the phases' squared currents, lagged. A phase that carries more may be hotter by
    the same share of its whole rise.
    """
    ambient_c = ASSUMED_AMBIENT_C if sample.ambient_c is None else sample.ambient_c

    def allowed_c(own: int, other: int) -> float:
        other_c = measured_c[phases[other]]
        if heats is None or heats[own] <= heats[other]:
            return other_c
        own_rise_k = max(0.0, measured_c[phases[own]] - ambient_c)
        return other_c + own_rise_k * (1 - heats[other] / heats[own])

    if phases[0] not in measured_c or phases[2] not in measured_c:
        return
    expected_c = {phases[0]: allowed_c(0, 2), phases[2]: allowed_c(2, 0)}
    if phases[1] in measured_c:
        expected_c[phases[1]] = max(allowed_c(1, 0), allowed_c(1, 2)) + _MIDDLE_K
    for place, degrees in expected_c.items():
        yield HeatSign.LOPSIDED, place, measured_c[place] - degrees, _LOPSIDED_K
        yield HeatSign.UNEVEN, place, measured_c[place] - degrees, _LOPSIDED_K / 2


def check_model(
    model: ThermalModel,
    tracker: Tracker,
    sample: Sample,
    places: list[str],
    heats: Loads | None,
    extrapolation_k: float,
) -> Iterator[Check]:
    """Compare the probes at `places` with the model. Below HALVING_K, nothing is worth an alarm."""
    scatter, residuals = model.scatter, tracker.residuals_k
    ranked = sorted(places, key=residuals.__getitem__)
    typical = ranked[(len(ranked) - 1) // 2]
    common_k, rise_k = residuals[typical], max(0.0, tracker.expected_c[typical] - tracker.ambient_c)
    weather_k, season_k = _ambient_errors_k(model, sample)
    tolerance_k = hypot(HALVING_K, DEVIATIONS * scatter.common, _RISE_SHARE * rise_k, weather_k)
    tolerance_k += extrapolation_k + season_k
    if common_k <= tolerance_k or not _fans_may_have_stopped(model, tracker, sample):
        yield HeatSign.ALL_HOT, typical, common_k, tolerance_k
    # An idle unit may be cool because it is switched off.
    if tracker.heat > 0.1 * model.heat_range[1]:
        yield HeatSign.COOLER, ranked[0], -residuals[ranked[0]], tolerance_k

    uneven_k = max(common_k, -residuals[ranked[0]]) + extrapolation_k
    if heats and (total := sum(heats)):
        load_rise_k = model.natural.rises_k[typical][1] * tracker.heat ** (NATURAL_EXPONENT / 2)
        uneven_k += min(rise_k, load_rise_k) * 1.5 * (max(heats) - min(heats)) / total
    fast_k = hypot(_FAST_K, _FAST_DEVIATIONS * scatter.fast) + extrapolation_k
    for place in places:
        if gained_k := tracker.fast_rise_k(place):
            # Neither a fall of the expected value nor a probe's return from too low is a rise.
            risen_k = tracker.measured_c[place] - tracker.trailing_c[place]
            gained_k = min(gained_k, risen_k, residuals[place])
        yield HeatSign.FAST, place, gained_k, fast_k
        if len(places) > 1:
            # A winding is not hot because the others have become cooler.
            apart_k = residuals[place] - max(common_k, -DEVIATIONS * scatter.common)
            own_k = hypot(HALVING_K, DEVIATIONS * scatter.apart[place], _UNEVEN_SHARE * uneven_k)
            yield HeatSign.ONE_HOT, place, apart_k, own_k


def extrapolation_error_k(model: ThermalModel, tracker: Tracker) -> float:
    """Return how wrong the model may be at a load outside the range that it has learnt."""
    least, most = model.heat_range
    if least <= tracker.heat <= most:
        return 0.0
    outside = max(least - tracker.heat, tracker.heat - most)
    rise_k = max(idle + (own + core) * most for idle, own, core in model.natural.rises_k.values())
    return _EXTRAPOLATION_SHARE * max(rise_k, HALVING_K) * outside / most


def _fans_may_have_stopped(model: ThermalModel, tracker: Tracker, sample: Sample) -> bool:
    """A unit that never cooled down in commissioning may have had its fans on throughout.

    When they stop at light load it warms, but no further than it has been before.
    """
    coolest_c, hottest_c = model.hottest_range_c
    return (
        model.fans is None
        and sample.fans_on is None
        and coolest_c > FANS_OFF_C
        and tracker.heat < model.heat_range[1] / 2
        and max(tracker.measured_c.values()) <= hottest_c
    )


def _ambient_errors_k(model: ThermalModel, sample: Sample) -> tuple[float, float]:
    """Return the random error of an unknown ambient, and the bias outside the learnt range."""
    if model.ambient_range_c is None or sample.ambient_c is None:
        return _WEATHER_K, 0.0
    coldest_c, warmest_c = model.ambient_range_c
    warmer_k, colder_k = sample.ambient_c - warmest_c, coldest_c - sample.ambient_c
    return 0.0, max(0.0, _PER_K_WARMER * warmer_k, _PER_K_COLDER * colder_k)
