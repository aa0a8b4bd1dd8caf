"""A window: eight line cycles of each of an asset's sources, in 2048 points."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from coilwatch.captures import Capture
from coilwatch.defects import Defect, find_defect
from coilwatch.recipe import CYCLES, RECIPE, needed_samples, sample_at, window_offset_s
from coilwatch.resampling import resample
from coilwatch.sources import Kind, Samples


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


def cut_window(capture: Capture, index: int, read: Callable[[Kind, range], Samples]) -> Window:
    """Cut one window. `read` gives a source's raw samples, with NaN for those that it lacks."""
    signals: dict[Kind, Samples] = {}
    defects: dict[Kind, Defect] = {}
    for source in capture.sources:
        span = needed_samples(source, index, capture.line_hz)
        raw = np.ascontiguousarray(read(source.kind, span))  # sums round by memory order
        if defect := find_defect(raw):
            defects[source.kind] = defect
            continue
        start = sample_at(source, window_offset_s(index, capture.line_hz)) - span.start
        points = resample(raw, source, capture.line_hz, start)
        signals[source.kind] = points * source.to_standard_units()
    return Window(capture, index, signals, defects)
