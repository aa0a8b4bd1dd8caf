"""The geometry of a chart. The `chart` macro in `templates/parts.html` turns it into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coilwatch.reports.formatting import number

Floats = NDArray[np.float64]
Tick = tuple[float, str]

WIDTH, HEIGHT = 400, 124
LEFT, RIGHT, TOP, BOTTOM = 52, 392, 8, 104


@dataclass(frozen=True)
class Stroke:
    style: str
    """A class of the style sheet."""
    path: str


@dataclass(frozen=True)
class Chart:
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    strokes: list[Stroke]


@dataclass(frozen=True)
class Scale:
    """Maps values to pixels, and holds what lies outside to the edge."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        share = (np.asarray(values, float) - self.low) / (self.high - self.low)
        pixels: Floats = np.round(self.start + share.clip(0, 1) * (self.end - self.start), 1)
        return pixels

    def ticks(self, marks: Sequence[Tick]) -> list[Tick]:
        return [(float(self(value)), text) for value, text in marks]


def across(low: float, high: float) -> Scale:
    return Scale(low, high, LEFT, RIGHT)


def upward(values: ArrayLike) -> tuple[Scale, list[Tick]]:
    """Return a scale that holds all the values between round ends, and its ticks."""
    low, high = float(np.min(values)), float(np.max(values))
    # Without a least span, the noise on a steady value would fill the chart.
    span = max(high - low, 0.05 * max(abs(low), abs(high))) or 1.0
    power = 10.0 ** floor(log10(span / 4))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= span / 4)
    first = floor(min(low, (low + high - span) / 2) / step + 1e-9)
    last = ceil(max(high, (low + high + span) / 2) / step - 1e-9)
    scale = Scale(first * step, last * step, BOTTOM, TOP)
    return scale, scale.ticks([(n * step, number(n * step)) for n in range(first, last + 1)])


def trace(xs: Floats, ys: Floats, gap: float = np.inf) -> str:
    """Join pixels into a path that breaks at gaps. Each column keeps its extremes, so no peak
    is lost, and a year costs no more than a week."""
    runs = np.split(np.arange(len(xs)), np.flatnonzero(np.diff(xs) > max(gap, 1.5)) + 1)
    path = []
    for run in filter(len, runs):
        columns = np.floor(xs[run])
        order = np.lexsort((ys[run], columns))
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        lasts = np.append(firsts[1:], len(run)) - 1
        kept = run[np.union1d(order[firsts], order[lasts])]
        points = zip(xs[kept].tolist(), ys[kept].tolist(), strict=True)
        path.append("M" + " ".join(f"{x:g},{y:g}" for x, y in points) + "h0")
    return "".join(path)
