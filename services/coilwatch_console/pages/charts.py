"""The geometry of a chart. The `chart` macro in templates/parts.html turns it into SVG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coilwatch_console.pages.wording import number

Floats = NDArray[np.float64]
Tick = tuple[float, str]

WIDTH, HEIGHT = 400, 124
LEFT, RIGHT, TOP, BOTTOM = 52, 392, 8, 104

_DECADES = 4
"""Of a spectrum. Below them lies noise."""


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


def waveform_chart(points: ArrayLike, duration_ms: float, fellows: ArrayLike) -> Chart:
    """Draw a channel on a scale that holds its fellows too: a fault may lie in their ratios."""
    values = np.asarray(points, float)
    x, (y, y_ticks) = across(0, duration_ms), upward(fellows)
    times = np.linspace(0, duration_ms, len(values), endpoint=False)
    marks = [(float(ms), f"{ms} ms" if ms == 0 else str(ms)) for ms in range(0, 160, 40)]
    return Chart(x.ticks(marks), y_ticks, [Stroke("wave", trace(x(times), y(values)))])


def spectrum_chart(
    orders: Sequence[int], amplitudes: Sequence[float], expected: Sequence[float] = ()
) -> Chart:
    """Draw each harmonic as a bar on a log scale, with a rule where the baseline expects it."""
    top = ceil(log10(max(*amplitudes, *expected, 1e-12)))
    y = Scale(top - _DECADES, top, BOTTOM, TOP)
    xs = across(-0.6, len(orders) - 0.4)(range(len(orders)))

    def heights(values: Sequence[float]) -> Iterator[tuple[float, float]]:
        return zip(xs.tolist(), y(np.log10(np.maximum(values, 1e-30))).tolist(), strict=False)

    bars = "".join(f"M{x:g},{BOTTOM}V{height:g}" for x, height in heights(amplitudes))
    rules = "".join(f"M{x - 13:g},{height:g}h26" for x, height in heights(expected))
    return Chart(
        [(x, f"{order}f") for x, order in zip(xs.tolist(), orders, strict=True)],
        y.ticks([(n, number(10.0**n)) for n in range(top - _DECADES, top + 1)]),
        [Stroke("bars", bars), Stroke("expected", rules)],
    )
