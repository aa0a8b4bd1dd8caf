"""The insulation's hot spot and ageing, and the load that the unit can carry."""

from math import exp, log

from coilwatch.schema.documents import Document
from coilwatch.thermal.model import ASSUMED_AMBIENT_C, ThermalModel, Tracker

CLASS_TEMPERATURE_C = {"A": 105, "E": 120, "B": 130, "F": 155, "H": 180, "N": 200, "R": 220}
"""The thermal classes of IEC 60085."""
NORMAL_LIFE_H = 180_000
HALVING_K = 6.0
"""Insulation that runs this much hotter lasts half as long."""
_HOT_SPOT_FACTOR = 1.25
"""The hot spot's rise over the winding's mean rise, for which a probe is taken to stand."""
_BELOW_CLASS_K = 10
_ZERO_C_K = 273
_MOST_PU = 1.5
"""Leads, terminals and taps limit the current, however cool the windings are."""
_LEAST_LEARNT_PU = 0.3

ASSUMPTIONS = (
    "The hot spot is taken to rise 1.25 times as far above ambient as the hottest probe, with an "
    "ambient of 20 °C where none is measured. Normal life is 180,000 hours at a hot spot 10 K "
    "below the insulation class, and halves with every 6 K more. Only heat is counted: not "
    "moisture, discharges or thermal cycling."
)


class Ageing(Document):
    """Totals over all the samples of an asset. They outlast `relearn`."""

    watched_h: float = 0.0
    life_used_h: float = 0.0

    @property
    def revision(self) -> float:
        return self.watched_h

    def add(self, hours: float, rate: float) -> None:
        self.watched_h += hours
        self.life_used_h += hours * rate


def hot_spot_c(hottest_c: float, ambient_c: float | None) -> float:
    rise_k = hottest_c - (ASSUMED_AMBIENT_C if ambient_c is None else ambient_c)
    return hottest_c + (_HOT_SPOT_FACTOR - 1) * max(0.0, rise_k)


def ageing_rate(hot_spot: float, insulation_class: str) -> float:
    """Return hours of normal life used in an hour, by Arrhenius' law: life = a * exp(b / T)."""
    rated_k = _rated_hot_spot_c(insulation_class) + _ZERO_C_K
    b = log(2) / (1 / rated_k - 1 / (rated_k + HALVING_K))
    return exp(b / rated_k - b / (hot_spot + _ZERO_C_K))


def permissible_load_pu(
    model: ThermalModel,
    tracker: Tracker,
    full_load_pu: float,
    insulation_class: str,
    fans_work: bool,
) -> float | None:
    """Return the steady load that brings the hot spot to its rated value at the present ambient.

    A winding that is hotter than expected is taken to stay so in proportion. The answer is never
    more than twice the highest load learnt from, and None if that was too light to tell.
    """
    if full_load_pu * model.sustained_share < _LEAST_LEARNT_PU:
        return None
    cooling = model.fans.cooling if model.fans and fans_work else model.natural
    allowed_k = (_rated_hot_spot_c(insulation_class) - tracker.ambient_c) / _HOT_SPOT_FACTOR
    shares = [2 * model.sustained_share]
    for place, (idle, winding, core) in cooling.rises_k.items():
        rise_k = max(HALVING_K, tracker.expected_c.get(place, 0) - tracker.ambient_c)
        worse = 1 + max(0.0, tracker.residuals_k.get(place, 0.0)) / rise_k
        if winding + core:
            heat = max(0.0, allowed_k / worse - idle) / (winding + core)
            shares += [heat ** (1 / cooling.exponent), heat**0.5]
    return min(_MOST_PU, min(shares) * full_load_pu)


def _rated_hot_spot_c(insulation_class: str) -> float:
    return CLASS_TEMPERATURE_C[insulation_class] - _BELOW_CLASS_K
