"""Compares the units of each design. They lie in different partitions, so alerting cannot."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress

from coilwatch.baseline.peer_comparison import Outlier, rank_units
from coilwatch.features.catalogue import describe, for_any_channels
from coilwatch.schema.alarms import AssetCondition
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT
from coilwatch.thermal.like_units import compare_like_units

_UNSTEADY = (DE_ENERGISED, TRANSIENT)


@dataclass(frozen=True)
class LikeUnits:
    outliers: Mapping[str, Outlier] = field(default_factory=dict)
    """By asset, for each that has two running fellows. The oddest of all comes first."""
    hotter: Mapping[str, str] = field(default_factory=dict)
    """By asset: a sentence for each that runs hotter than its fellows."""
    odd: frozenset[str] = frozenset()
    """The assets that are worth a look, for either reason."""


def compare_fleet(
    conditions: Collection[AssetCondition], indicators: Mapping[str, Mapping[str, float]]
) -> LikeUnits:
    designs: dict[str, dict[str, Mapping[str, float]]] = {}
    for condition in conditions:
        is_steady = not any(b.stale or b.label in _UNSTEADY for b in condition.baselines)
        if is_steady and condition.health != "out_of_service" and condition.asset in indicators:
            units = designs.setdefault(condition.nameplate.design, {})
            units[condition.asset] = indicators[condition.asset]
    found = [outlier for units in designs.values() for outlier in rank_units(units)]
    outliers = {one.name: one for one in sorted(found, key=lambda one: -one.score)}
    hotter = hotter_than_like_units(conditions)
    return LikeUnits(
        outliers, hotter, frozenset([*hotter, *(o.name for o in found if o.score >= 1)])
    )


def hotter_than_like_units(conditions: Iterable[AssetCondition]) -> dict[str, str]:
    """Return a sentence for each unit that runs hotter than others of its stated design."""
    designs: dict[str, dict[str, ThermalStatus]] = {}
    for condition in conditions:
        if condition.thermal and condition.nameplate.design:
            designs.setdefault(condition.nameplate.design, {})[condition.asset] = condition.thermal
    found = (compare_like_units(units) for units in designs.values())
    return {asset: sentence for sentences in found for asset, sentence in sentences.items()}


def compared_indicators(indicators: Mapping[str, float]) -> dict[str, float]:
    """Keep only what `compare_fleet` reads, which is about a tenth of a window's indicators."""
    return dict(compress(indicators.items(), _are_compared(tuple(indicators))))


@for_any_channels
def _are_compared(names: tuple[str, ...]) -> list[bool]:
    return list(map(_is_compared, names))


def _is_compared(name: str) -> bool:
    about = describe(name)
    quantity = about.kind.definition.quantities.get(about.quantity.removesuffix("_chance"))
    return bool(quantity and quantity.spread)
