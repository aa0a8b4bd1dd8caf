"""Find a unit, or a phase, that is unlike its fellows. This needs no past, so it can show a fault
that was there from the first day, which a baseline would learn as normal.

Indicators that hardly follow the load or a sensor's gain are compared: those to which their kind
gives a spread. A survey also compares loudness. The result is a ranking for an engineer to look at,
and raises no alarm.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot, isfinite, log10, nan

import numpy as np

from coilwatch.baseline.assessment import IndicatorDeparture
from coilwatch.baseline.bursts import CHANCE
from coilwatch.baseline.model import THRESHOLD
from coilwatch.baseline.regression import robust_scatter
from coilwatch.features.catalogue import channel_names, describe, name_of
from coilwatch.features.measurement import TINY
from coilwatch.kinds.definition import QuantityDefinition
from coilwatch.signals.sources import Kind, Source

FEWEST_FELLOWS = 3
"""Of two that differ, nothing tells which is the odd one."""
_LOUDNESS_DB = 3.0
"""Least standard deviation of a line among like units, whose loads and mountings differ."""


@dataclass(frozen=True)
class Outlier:
    name: str
    """Of the asset, or of the phase."""
    score: float
    """From 1 on, it is further from the others than building and mounting explain."""
    departure: IndicatorDeparture
    """Its worst indicator. What is expected is the median of all."""


def rank_units(latest: Mapping[str, Mapping[str, float]]) -> list[Outlier]:
    """Rank units of one design by their indicators, the oddest first.

    Channels are matched by their order. A unit with fewer than two fellows is left out.
    """
    return _worst_of_each(compare_units(latest))


def compare_units(latest: Mapping[str, Mapping[str, float]]) -> list[Outlier]:
    """Return how far each unit is from the others, in each indicator that is compared."""
    groups: dict[tuple[Kind, str, int, int], dict[str, str]] = {}
    for asset, indicators in latest.items():
        listed: dict[tuple[Kind, str], list[str]] = {}
        for name, value in indicators.items():
            about = describe(name)
            if _quantity(name).spread and isfinite(value):
                listed.setdefault((about.kind, about.quantity), []).append(name)
        for (kind, quantity), names in listed.items():
            if kind.definition.is_one_sensor:
                # A shape is like only that of as many channels.
                for place, name in enumerate(names):
                    groups.setdefault((kind, quantity, len(names), place), {})[asset] = name
            else:
                worst = max(names, key=indicators.__getitem__)
                groups.setdefault((kind, quantity, 0, 0), {})[asset] = worst
    found = []
    for group in groups.values():
        if len(group) >= FEWEST_FELLOWS:
            values = np.array([latest[asset][name] for asset, name in group.items()])
            middle = float(np.median(values))
            scatter = float(robust_scatter(values - middle))
            found += [
                _outlier(asset, name, latest[asset], middle, scatter)
                for asset, name in group.items()
            ]
    return found


def compare_loudness(latest: Mapping[str, Mapping[str, float]]) -> list[Outlier]:
    """Return how much louder each unit's hum and its strong lines are than those of the others.

    The scatter is that among the units, so this says much of like units and little of others.
    """
    groups: dict[tuple[Kind, str], dict[str, str]] = {}
    for asset, indicators in latest.items():
        for name in sorted(indicators, key=indicators.__getitem__):
            about = describe(name)
            if about.quantity in about.kind.definition.surveyed:
                groups.setdefault((about.kind, about.quantity), {})[asset] = name
    found = []
    for group in groups.values():
        if len(group) >= FEWEST_FELLOWS:
            levels = 20 * np.log10([latest[asset][name] + TINY for asset, name in group.items()])
            rises, middle = levels - np.median(levels), 10 ** float(np.median(levels) / 20)
            scatter = hypot(_LOUDNESS_DB, float(robust_scatter(rises)) * (1 + 3 / len(group)))
            for (asset, name), rise in zip(group.items(), rises.tolist(), strict=True):
                departure = IndicatorDeparture.of(name, latest[asset][name], middle, rise / scatter)
                found.append(Outlier(asset, max(rise / scatter, 0) / THRESHOLD, departure))
    return found


def rank_phases(indicators: Mapping[str, float], sources: Sequence[Source]) -> list[Outlier]:
    """Rank the positions that carry like sensors, the oddest first. Empty with fewer than three."""
    found = []
    for source in sources:
        axes: dict[str, dict[str, str]] = {}
        for channel, name in zip(source.channels, channel_names(source), strict=True):
            if channel.position:
                axes.setdefault(channel.axis, {})[channel.position] = name
        for channels in axes.values():
            if len(channels) >= FEWEST_FELLOWS:
                found += _between_phases(indicators, source.kind, channels)
    return _worst_of_each(found)


def _between_phases(
    indicators: Mapping[str, float], kind: Kind, channels: Mapping[str, str]
) -> list[Outlier]:
    definition = kind.definition
    signs = (name for name, quantity in definition.quantities.items() if quantity.only_rises)
    found = []
    for quantity in (*definition.phase_spreads_db, *signs):
        names = {phase: name_of(kind, channel, quantity) for phase, channel in channels.items()}
        values = [indicators.get(name, nan) for name in names.values()]
        if not all(map(isfinite, values)):
            continue
        middle = float(np.median(values))
        for (phase, name), value in zip(names.items(), values, strict=True):
            if spread_db := definition.phase_spreads_db.get(quantity):
                deviations = 20 * log10((value + TINY) / (middle + TINY)) / spread_db
                departure = IndicatorDeparture.of(name, value, middle, deviations)
                found.append(Outlier(phase, abs(deviations) / THRESHOLD, departure))
            else:
                found.append(_outlier(phase, name, indicators, middle, 0))
    return found


def _quantity(name: str) -> QuantityDefinition:
    about = describe(name)
    return about.kind.definition.quantities.get(about.quantity) or QuantityDefinition(about.meaning)


def _outlier(
    owner: str, name: str, indicators: Mapping[str, float], middle: float, scatter: float
) -> Outlier:
    quantity, value = _quantity(name), indicators[name]
    chance = CHANCE * indicators.get(f"{name}_chance", 0)
    deviations = (value - middle) / hypot(max(scatter, quantity.spread or TINY), chance)
    size = max(deviations, 0) if quantity.only_rises else abs(deviations)
    return Outlier(owner, size / THRESHOLD, IndicatorDeparture.of(name, value, middle, deviations))


def _worst_of_each(found: Sequence[Outlier]) -> list[Outlier]:
    worst: dict[str, Outlier] = {}
    for outlier in sorted(found, key=lambda outlier: (-outlier.score, outlier.name)):
        worst.setdefault(outlier.name, outlier)
    return list(worst.values())
