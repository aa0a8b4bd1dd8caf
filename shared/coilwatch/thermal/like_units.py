"""Compares units of one design, which shows poor cooling that a unit has had from its first day."""

from collections.abc import Mapping
from statistics import median

from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.thermal.ageing import HALVING_K

_FEWEST_OTHERS = 2
_FEWEST_FOR_SPREAD = 5
_RISE_SHARE = 0.2
"""Rooms, probe positions and the fit itself make like units differ by about this much."""
_DEVIATIONS = 3 * 1.4826
"""Three standard deviations, in median absolute deviations."""


def compare_like_units(statuses: Mapping[str, ThermalStatus]) -> dict[str, str]:
    """Take the units of one design, by asset. Return a sentence for each that runs hotter.

    Units are compared by their hottest winding's rise at rated current, so their probes need not
    have the same names, nor the units the same load or climate.
    """
    hottest = {}
    for asset, status in statuses.items():
        if rises := [(w.rated_rise_k, w.place) for w in status.windings if w.rated_rise_k]:
            hottest[asset] = max(rises)
    if len(hottest) <= _FEWEST_OTHERS:
        return {}
    rises_k = [rise_k for rise_k, _ in hottest.values()]
    usual_k = median(rises_k)
    spread_k = median(abs(rise_k - usual_k) for rise_k in rises_k)
    if len(rises_k) < _FEWEST_FOR_SPREAD:
        spread_k = 0
    tolerance_k = max(HALVING_K, _RISE_SHARE * usual_k, _DEVIATIONS * spread_k)
    return {
        asset: f"At rated current {place} rises {rise_k:.0f} K above ambient, against "
        f"{usual_k:.0f} K for the hottest winding of a typical one of {len(hottest)} like units."
        for asset, (rise_k, place) in hottest.items()
        if rise_k - usual_k > tolerance_k
    }
