"""Compares the units of each design. They lie in different partitions, so alerting cannot."""

from collections.abc import Iterable

from coilwatch.schema.alarms import AssetCondition
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.thermal.like_units import compare_like_units


def hotter_than_like_units(conditions: Iterable[AssetCondition]) -> dict[str, str]:
    """Return a sentence for each unit that runs hotter than others of its stated design."""
    designs: dict[str, dict[str, ThermalStatus]] = {}
    for condition in conditions:
        if condition.thermal and condition.nameplate.design:
            designs.setdefault(condition.nameplate.design, {})[condition.asset] = condition.thermal
    found = (compare_like_units(units) for units in designs.values())
    return {asset: sentence for sentences in found for asset, sentence in sentences.items()}
