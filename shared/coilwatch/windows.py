"""A window: eight line cycles of each of an asset's sources, in 2048 points."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from coilwatch.captures import Capture
from coilwatch.defects import Defect, find_defects
from coilwatch.recipe import CYCLES, POINTS, RECIPE, needed_samples, sample_at, window_offset_s
from coilwatch.resampling import resample
from coilwatch.sources import Kind, Samples, Source

_TOGETHER = 32
_CACHED_VALUES = 2**16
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

    @property
    def id(self) -> str:
        return f"{self.capture.key}-{self.index}"

    @property
    def asset(self) -> str:
        return self.capture.asset

    @property
    def start_ns(self) -> int:
        offset_s = window_offset_s(self.index, self.capture.line_hz)
        return self.capture.origin_ns + round(offset_s * 1e9)

    @property
    def end_ns(self) -> int:
        return self.start_ns + round(CYCLES / self.capture.line_hz * 1e9)


@dataclass(frozen=True, eq=False)
class Due:
    """A window that is ready to be cut."""

    capture: Capture
    index: int
    read: Callable[[Kind, range], Samples]
    """Gives a source's raw samples, with NaN for those that it lacks."""


def cut_windows(dues: Iterable[Due]) -> Iterator[Window]:
    """Cut windows in order. Like sources share their transforms, and none affects another."""
    waiting = iter(dues)
    while together := list(islice(waiting, _TOGETHER)):
        alike: dict[object, list[tuple[Due, Source, range]]] = defaultdict(list)
        starts: dict[object, float] = {}
        for due in together:
            line_hz = due.capture.line_hz
            for source in due.capture.sources:
                span = needed_samples(source, due.index, line_hz)
                start = round(
                    sample_at(source, window_offset_s(due.index, line_hz)) - span.start, 4
                )
                sampling = source.kind, source.rate_hz, source.heterodyned, len(source.channels)
                form = sampling, line_hz, len(span), start
                alike[form].append((due, source, span))
                starts[form] = start
        results = {}
        for shared, parts in alike.items():
            _, source, span = parts[0]
            most = max(1, _CACHED_VALUES // (len(span) * len(source.channels)))
            for first in range(0, len(parts), most):
                results.update(_cut_alike(parts[first : first + most], starts[shared]))
        for due in together:
            cut = {source.kind: results[due, source.kind] for source in due.capture.sources}
            signals = {kind: one for kind, one in cut.items() if not isinstance(one, Defect)}
            defects = {kind: one for kind, one in cut.items() if isinstance(one, Defect)}
            yield Window(due.capture, due.index, signals, defects)


def _cut_alike(
    parts: Sequence[tuple[Due, Source, range]], start: float
) -> dict[tuple[Due, Kind], Samples | Defect]:
    first, like, _ = parts[0]
    reads = [due.read(source.kind, span) for due, source, span in parts]
    # Sums round by memory order.
    raws = np.ascontiguousarray(reads[0][None] if len(reads) == 1 else reads)
    results: dict[tuple[Due, Kind], Samples | Defect] = {}
    sound = []
    for place, defect in enumerate(find_defects(raws)):
        if defect:
            results[parts[place][0], like.kind] = defect
        else:
            sound.append(place)
    if sound:
        rows = (raws[sound] if results else raws).reshape(-1, raws.shape[2])
        points = resample(rows, like, first.capture.line_hz, start).reshape(len(sound), -1, POINTS)
        for place, signal in zip(sound, points, strict=True):
            due, source, _ = parts[place]
            results[due, like.kind] = signal * source.to_standard_units()
    return results
