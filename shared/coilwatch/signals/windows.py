"""A window: eight line cycles of each of an asset's sources, in 2048 points."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from coilwatch.signals.captures import Capture
from coilwatch.signals.quality import Defect, find_defects
from coilwatch.signals.recipe import (
    CYCLES,
    POINTS,
    RECIPE,
    needed_samples,
    sample_at,
    window_offset_s,
)
from coilwatch.signals.resampling import resample
from coilwatch.signals.sources import Kind, Samples, Source

_TOGETHER = 32
_CACHED_VALUES = 320_000
"""Raw values in one transform. More would leave the processor's cache."""


@dataclass(frozen=True, eq=False)
class Window:
    capture: Capture
    index: int
    signals: Mapping[Kind, Samples]
    """The sound sources, each (channels, POINTS) in standard units; ultrasound as its envelope."""
    defects: Mapping[Kind, Defect]
    """The capture's other sources, and what is wrong with each."""
    recipe: str = RECIPE

    @cached_property
    def id(self) -> str:
        return f"{self.capture.key}-{self.index}"

    @property
    def asset(self) -> str:
        return self.capture.asset

    @cached_property
    def start_ns(self) -> int:
        offset_s = window_offset_s(self.index, self.capture.line_hz)
        return self.capture.origin_ns + round(offset_s * 1e9)

    @cached_property
    def end_ns(self) -> int:
        return self.start_ns + round(CYCLES / self.capture.line_hz * 1e9)


@dataclass(frozen=True, eq=False)
class Due:
    """A window that is ready to be cut."""

    capture: Capture
    index: int
    read: Callable[[Kind, range], Samples]
    """Gives a source's raw samples, with NaN for those that it lacks."""


class _Form(NamedTuple):
    """What the sources of two windows must have in common to share a transform."""

    kind: Kind
    rate_hz: float
    heterodyned: bool
    channels: int
    line_hz: float
    length: int
    start: float


_Part = tuple[Due, Source, range]


def cut_windows(dues: Iterable[Due]) -> Iterator[Window]:
    """Cut windows in order. Like sources share their transforms, and none affects another."""
    waiting = iter(dues)
    while together := list(islice(waiting, _TOGETHER)):
        results: dict[tuple[Due, Kind], Samples | Defect] = {}
        for form, alike in _by_form(together).items():
            most = max(1, _CACHED_VALUES // (form.channels * form.length))
            for parts in (alike[first : first + most] for first in range(0, len(alike), most)):
                keys = ((due, form.kind) for due, _, _ in parts)
                results.update(zip(keys, _cut_alike(form, parts), strict=True))
        for due in together:
            cut = {source.kind: results[due, source.kind] for source in due.capture.sources}
            signals = {kind: one for kind, one in cut.items() if not isinstance(one, Defect)}
            defects = {kind: one for kind, one in cut.items() if isinstance(one, Defect)}
            yield Window(due.capture, due.index, signals, defects)


def _by_form(dues: Iterable[Due]) -> dict[_Form, list[_Part]]:
    alike = defaultdict(list)
    for due in dues:
        line_hz = due.capture.line_hz
        for source in due.capture.sources:
            span = needed_samples(source, due.index, line_hz)
            start = sample_at(source, window_offset_s(due.index, line_hz)) - span.start
            sampling = source.kind, source.rate_hz, source.heterodyned, len(source.channels)
            alike[_Form(*sampling, line_hz, len(span), round(start, 4))].append((due, source, span))
    return alike


def _cut_alike(form: _Form, parts: Sequence[_Part]) -> list[Samples | Defect]:
    # Sums round by memory order.
    raws = np.array([due.read(form.kind, span) for due, _, span in parts], order="C")
    defects = find_defects(raws)
    if any(defects):
        raws = raws[[defect is None for defect in defects]]
    signals: Iterator[Samples] = iter(())
    if len(raws):
        points = resample(raws.reshape(-1, form.length), parts[0][1], form.line_hz, form.start)
        signals = iter(points.reshape(len(raws), form.channels, POINTS))
    return [
        defect or next(signals) * source.to_standard_units()
        for defect, (_, source, _) in zip(defects, parts, strict=True)
    ]
