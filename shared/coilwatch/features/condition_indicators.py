"""Physical indicators of a window. Each kind of sensor defines its own, in `coilwatch.kinds`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import median

import numpy as np

from coilwatch.features.catalogue import ALL, JOINER, channel_names, name_of
from coilwatch.features.measurement import ChannelSets, SourceBatch
from coilwatch.signals.channel_matching import place_of
from coilwatch.signals.quality import ChannelDefects
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Channel, Kind, Source, kept_on_source
from coilwatch.signals.windows import Window

_USABLE_RATE = 0.455
"""Of the sample rate: the passband of the resampler, and of most converters."""
_MOST_AXES = 3
_TOGETHER = 64
"""Windows measured at once. More would leave the processor's cache."""
_AXIS_WORD = re.compile(r"(?<![a-z])(axial|radial|tangential)|[xyz](?![a-z])")
_NUMBERED = re.compile(r"(ch|chan|channel|col|column)?[ _]?\d*|left|right")

_Form = tuple[ChannelDefects, ChannelSets, int]


def measure(window: Window) -> dict[str, float]:
    """Return the indicators of the window's usable channels. `catalogue.describe` explains them."""
    return measure_all([window])[0]


def measure_all(windows: Sequence[Window]) -> list[dict[str, float]]:
    """Measure many windows for little more than the price of one. None affects another."""
    starts = range(0, len(windows), _TOGETHER)
    return [one for start in starts for one in _measure(windows[start : start + _TOGETHER])]


def _measure(windows: Sequence[Window]) -> list[dict[str, float]]:
    measured: list[dict[str, float]] = [{} for _ in windows]
    paces = np.ones(len(windows))
    present = {kind for window in windows for kind in (*window.signals, *window.partial)}
    # An envelope does not show the line frequency, so it takes that of the other sources.
    for kind in sorted(present, key=lambda kind: (bool(kind.definition.demodulation), kind)):
        for form, places in _by_form(windows, kind).items():
            alike = [windows[place] for place in places]
            signals = [
                w.signals[kind] if kind in w.signals else w.partial[kind].points for w in alike
            ]
            found = kind.definition.measure(SourceBatch(np.array(signals), *form, paces[places]))
            if found.paces is not None:
                paces[places] = found.paces
            if not found.columns:
                continue
            layout = tuple(columns[:2] for columns in found.columns)
            table = np.hstack([columns.values.reshape(len(alike), -1) for columns in found.columns])
            for place, window, values in zip(places, alike, table.tolist(), strict=True):
                names = _names(kind, channel_names(window.capture.source(kind)), layout)
                measured[place].update(zip(names, values, strict=True))
    return measured


def typical(measured: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Return each indicator's median over the windows that have it."""
    windows = list(measured)
    if len(windows) == 1:
        return dict(windows[0])
    values: dict[str, list[float]] = {}
    for indicators in windows:
        for name, value in indicators.items():
            values.setdefault(name, []).append(value)
    return {name: median(found) for name, found in values.items()}


def top_order(source: Source, line_hz: float) -> int:
    """Return the highest harmonic that a source's windows hold."""
    return int(_USABLE_RATE * min(source.rate_hz / line_hz, POINTS / CYCLES))


def _by_form(windows: Sequence[Window], kind: Kind) -> dict[_Form, list[int]]:
    alike = defaultdict(list)
    for place, window in enumerate(windows):
        if kind in window.signals or kind in window.partial:
            source = window.capture.source(kind)
            top = top_order(source, window.capture.line_hz)
            alike[window.channel_defects(kind), _sensors(source), top].append(place)
    return alike


@kept_on_source
def _sensors(source: Source) -> ChannelSets:
    """Group the channels that differ only in their axis, or two or three that state nothing."""
    groups = defaultdict(list)
    names = channel_names(source)
    for index in sorted(range(len(names)), key=names.__getitem__):
        groups[_mount(source.channels[index]) or index].append(index)
    sensors = (
        [tuple(axes)] if len(axes) <= _MOST_AXES else [(index,) for index in axes]
        for axes in groups.values()
    )
    return tuple(sorted(axes for some in sensors for axes in some))


def _mount(channel: Channel) -> tuple[str, ...] | None:
    """Return what the axes of one sensor have in common, or None for a channel that is no axis."""
    name = channel.name.casefold()
    if channel.axis and (channel.sensor or channel.position):
        return channel.sensor, place_of(channel)[0]
    if channel.axis or _AXIS_WORD.search(name):
        return channel.sensor, channel.position, _AXIS_WORD.sub("", name)
    return None if channel.sensor or channel.position or not _NUMBERED.fullmatch(name) else ("",)


@lru_cache(maxsize=4096)
def _names(
    kind: Kind, channels: tuple[str, ...], layout: tuple[tuple[tuple[str, ...], ChannelSets], ...]
) -> tuple[str, ...]:
    prefixes = (
        (name_of(kind, JOINER.join(channels[index] for index in indexes) or ALL, ""), quantities)
        for quantities, channel_sets in layout
        for indexes in channel_sets
    )
    return tuple([prefix + quantity for prefix, quantities in prefixes for quantity in quantities])
