"""A window: eight line cycles of each of an asset's sources, in 2048 points."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from coilwatch.signals.captures import Capture
from coilwatch.signals.quality import ChannelDefects, Defect, find_defects, summarise
from coilwatch.signals.recipe import (
    CYCLES,
    RECIPE,
    needed_samples,
    sample_at,
    window_offset_s,
)
from coilwatch.signals.resampling import Transform, resample, transform_for
from coilwatch.signals.sources import Kind, Samples, Source

_TOGETHER = 32
_CACHED_VALUES = 320_000
"""Raw values in one transform. More would leave the processor's cache."""


@dataclass(frozen=True, eq=False)
class PartialSignal:
    """What is left of a source in which some channel has a defect."""

    points: Samples
    """(channels, POINTS). A clipped channel keeps its points; other defective ones hold zeros."""
    defects: ChannelDefects
    """Of each channel."""


@dataclass(frozen=True, eq=False)
class Window:
    capture: Capture
    index: int
    signals: Mapping[Kind, Samples]
    """The valid sources, each (channels, POINTS) in standard units; ultrasound as its envelope."""
    defects: Mapping[Kind, Defect]
    """The capture's other sources, and what is wrong with each."""
    recipe: str = RECIPE
    partial: Mapping[Kind, PartialSignal] = field(default_factory=dict)
    """The sources in `defects` that still have a valid or a clipped channel."""

    def channel_defects(self, kind: Kind) -> ChannelDefects:
        """Return what is wrong with each channel of a source, and None for a valid one."""
        if partial := self.partial.get(kind):
            return partial.defects
        return (self.defects.get(kind),) * len(self.capture.source(kind).channels)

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
    transform: Transform
    heterodyned: bool
    channels: int
    line_hz: float
    length: int


class _Part(NamedTuple):
    due: Due
    source: Source
    span: range
    start: float
    """The window's first point, in samples from the span's start."""


_Cut = tuple[Samples | None, ChannelDefects]
"""A source's points, unless no channel has any, and its channels' defects."""


def cut_windows(dues: Iterable[Due]) -> Iterator[Window]:
    """Cut windows in order. Like sources share their transforms, and none affects another."""
    waiting = iter(dues)
    while together := list(islice(waiting, _TOGETHER)):
        results: dict[tuple[Due, Kind], _Cut] = {}
        for form, alike in _by_form(together).items():
            most = max(1, _CACHED_VALUES // (form.channels * form.length))
            for parts in (alike[first : first + most] for first in range(0, len(alike), most)):
                keys = ((part.due, form.kind) for part in parts)
                results.update(zip(keys, _cut_alike(form, parts), strict=True))
        for due in together:
            yield _assemble(due, {s.kind: results[due, s.kind] for s in due.capture.sources})


def _assemble(due: Due, cuts: Mapping[Kind, _Cut]) -> Window:
    signals, defects, partial = {}, {}, {}
    for kind, (points, channel_defects) in cuts.items():
        if defect := summarise(channel_defects):
            defects[kind] = defect
            if points is not None:
                partial[kind] = PartialSignal(points, channel_defects)
        elif points is not None:
            signals[kind] = points
    return Window(due.capture, due.index, signals, defects, partial=partial)


def _by_form(dues: Iterable[Due]) -> dict[_Form, list[_Part]]:
    alike = defaultdict(list)
    for due in dues:
        line_hz = due.capture.line_hz
        for source in due.capture.sources:
            transform = transform_for(source.rate_hz, line_hz)
            span = needed_samples(source, due.index, line_hz)[: transform.most_samples]
            start = sample_at(source, window_offset_s(due.index, line_hz)) - span.start
            sampling = source.kind, transform, source.heterodyned, len(source.channels)
            alike[_Form(*sampling, line_hz, len(span))].append(
                _Part(due, source, span, round(start, 4))
            )
    return alike


def _cut_alike(form: _Form, parts: Sequence[_Part]) -> list[_Cut]:
    # Force C order, so that a window's values do not depend on its batch.
    raws = np.array([part.due.read(form.kind, part.span) for part in parts], order="C")
    defects = find_defects(raws)
    has_points = [True] * len(parts)
    if any(map(any, defects)):
        usable = np.array([[one in (None, Defect.CLIPPED) for one in row] for row in defects])
        raws[~usable] = 0
        has_points = [bool(row.any()) for row in usable]
        raws = raws[has_points]
    signals: Iterator[Samples] = iter(())
    if kept := list(compress(parts, has_points)):
        sources, starts = [part.source for part in kept], [part.start for part in kept]
        signals = iter(resample(raws, sources, form.line_hz, starts))
    return [
        (next(signals) * part.source.to_standard_units() if has else None, found)
        for has, found, part in zip(has_points, defects, parts, strict=True)
    ]
