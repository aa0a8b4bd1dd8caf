"""Find a unit, or a phase, that is unlike its fellows. This needs no past, so it can show a fault
that was there from the first day, which a baseline would learn as normal.

Only indicators that hardly follow the load or a sensor's gain are compared. The result is a
ranking for an engineer to look at, and raises no alarm.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, log10
from statistics import median

from coilwatch.baseline.assessment import Departure
from coilwatch.baseline.table import THRESHOLD, TINY
from coilwatch.features.catalogue import channel_names, describe, name_of
from coilwatch.signals.sources import Kind, Source

FEWEST_FELLOWS = 3
"""Of two that differ, nothing tells which is the odd one."""

_MAD_TO_SIGMA = 1.4826
_BUILD_SPREAD = {
    (Kind.FLUX, "share"): 3.0,
    (Kind.FLUX, "in_phase"): 5.0,
    (Kind.FLUX, "quadrature"): 1.5,
    (Kind.VIBRATION, "rattle"): 0.15,
    (Kind.ULTRASOUND, "pattern"): 0.15,
}
"""The least standard deviation among healthy units of one design, in each indicator's unit."""
_ONLY_MORE = ("rattle", "pattern")
_HUM_SPREAD_DB = {"2f": 1.0, "4f": 2.5}
"""Between the phases of one unit, which carry the same load."""


@dataclass(frozen=True)
class Outlier:
    name: str
    """Of the asset, or of the phase."""
    score: float
    """From 1 on, it is further from the others than building and mounting explain."""
    departure: Departure
    """Its worst indicator. What is expected is the median of all."""


def rank_units(latest: Mapping[str, Mapping[str, float]]) -> list[Outlier]:
    """Rank units of one design by their indicators, the oddest first.

    Channels are matched by their order. A unit with fewer than two fellows is left out.
    """
    groups: dict[tuple[Kind, str, int, int], dict[str, tuple[str, float]]] = {}
    for asset, indicators in latest.items():
        listed: dict[tuple[Kind, str], list[str]] = {}
        for name in indicators:
            about = describe(name)
            if (about.kind, about.quantity) in _BUILD_SPREAD:
                listed.setdefault((about.kind, about.quantity), []).append(name)
        for (kind, quantity), names in listed.items():
            for place, name in enumerate(names):
                # Bursts are alike in any layout; the shape of the flux is not.
                key = (len(names), place) if kind is Kind.FLUX else (0, 0)
                group = groups.setdefault((kind, quantity, *key), {})
                if isfinite(indicators[name]) and (
                    asset not in group or indicators[name] > group[asset][1]
                ):
                    group[asset] = name, indicators[name]
    found = []
    for (kind, quantity, *_), group in groups.items():
        if len(group) >= FEWEST_FELLOWS:
            values = [value for _, value in group.values()]
            middle = median(values)
            scatter = _MAD_TO_SIGMA * median(abs(value - middle) for value in values)
            spread = max(scatter, _BUILD_SPREAD[kind, quantity])
            for asset, (name, value) in group.items():
                found.append(_outlier(asset, name, value, middle, (value - middle) / spread))
    return _worst_of_each(found)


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
    hum = _HUM_SPREAD_DB if kind is Kind.VIBRATION else {}
    bursts = {
        q: spread for (k, q), spread in _BUILD_SPREAD.items() if k is kind and q in _ONLY_MORE
    }
    found = []
    for quantity, spread in (hum | bursts).items():
        names = {phase: name_of(kind, channel, quantity) for phase, channel in channels.items()}
        if not all(isfinite(indicators.get(name, float("nan"))) for name in names.values()):
            continue
        middle = median(indicators[name] for name in names.values())
        for phase, name in names.items():
            value = indicators[name]
            change = value - middle
            if quantity in hum:
                change = 20 * log10(max(value, TINY) / max(middle, TINY))
            found.append(_outlier(phase, name, value, middle, change / spread))
    return found


def _outlier(owner: str, name: str, value: float, middle: float, deviations: float) -> Outlier:
    about = describe(name)
    size = max(deviations, 0) if about.quantity in _ONLY_MORE else abs(deviations)
    departure = Departure(name, about.channel, about.unit, value, middle, deviations)
    return Outlier(owner, size / THRESHOLD, departure)


def _worst_of_each(found: Sequence[Outlier]) -> list[Outlier]:
    worst: dict[str, Outlier] = {}
    for outlier in sorted(found, key=lambda outlier: (-outlier.score, outlier.name)):
        worst.setdefault(outlier.name, outlier)
    return list(worst.values())
