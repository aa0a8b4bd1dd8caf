"""One chart. The `plot` macro draws it at any width, and static/readout.js reads its values out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from coilwatch.reports.charts import Floats, Scale, Tick, upward

WIDTH, HEIGHT = 1000, 200
"""Of the paths' grid. Ticks and markers are placed in percent."""


@dataclass
class Plot:
    title: str
    unit: str
    explanation: str
    x: Scale
    y: Scale
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    note: str = ""
    paths: list[tuple[str, str]] = field(default_factory=list)
    """Each with its class in the style sheet."""
    keys: dict[str, str] = field(default_factory=dict)
    """By class: what the legend calls it."""
    markers: list[tuple[float, str, str]] = field(default_factory=list)
    """Upright lines: where, the class, and the words."""
    readout: str = ""

    def line(self, style: str, key: str, xs: ArrayLike, ys: ArrayLike) -> None:
        """Join the points, and break the line at each NaN."""
        runs = (self._points(x, y) for x, y in _runs(xs, ys))
        self._add(style, key, "".join(f"M{points}h0" for points in runs))

    def band(self, style: str, key: str, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
        outlines = (
            self._points(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
            for x, low, high in _runs(xs, lows, highs)
        )
        self._add(style, key, "".join(f"M{points}z" for points in outlines))

    def dots(self, style: str, key: str, xs: ArrayLike, ys: ArrayLike) -> None:
        points = (point for x, y in _runs(xs, ys) for point in self._points(x, y).split())
        self._add(style, key, "".join(f"M{point}h0" for point in dict.fromkeys(points)))

    def mark(self, style: str, words: str, at: float) -> None:
        if self.x.low <= at <= self.x.high:
            self.markers.append((_percent(self.x, at), style, words))

    def read_out(self, xs: Floats, x_unit: str, series: Mapping[str, Floats]) -> None:
        """Give the values at evenly spaced `xs`. An `x_unit` of `time` means seconds since 1970."""
        values = {
            name: [float(f"{one:.4g}") if isfinite(one) else None for one in ys.tolist()]
            for name, ys in series.items()
            if np.isfinite(ys).any()
        }
        step = float(xs[1] - xs[0]) if len(xs) > 1 else 1.0
        axis = {"low": self.x.low, "high": self.x.high, "first": float(xs[0]), "step": step}
        whole = {**axis, "across": x_unit, "unit": self.unit, "series": values}
        self.readout = json.dumps(whole, separators=(",", ":"))

    def _points(self, xs: Floats, ys: Floats) -> str:
        pixels = np.column_stack([self.x(xs), self.y(ys)]).round().astype(int)
        return ("%d,%d " * len(pixels) % tuple(pixels.ravel().tolist())).rstrip()

    def _add(self, style: str, key: str, path: str) -> None:
        if path:
            self.paths.append((style, path))
            self.keys |= {style: key} if key else {}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    marks: Sequence[Tick]
    """Each is a value and its text."""


def round_axis(*values: ArrayLike) -> Axis:
    """Return an axis that holds all the finite values between round ends."""
    every = np.concatenate([np.ravel(one) for one in values])
    scale, ticks = upward(every[np.isfinite(every)])
    places = np.linspace(scale.low, scale.high, len(ticks)).tolist()
    return Axis(scale.low, scale.high, [(at, t) for at, (_, t) in zip(places, ticks, strict=True)])


def make_plot(words: tuple[str, str, str], across: Axis, up: Axis) -> Plot:
    """`words` are the title, the unit and the explanation."""
    x, y = Scale(across.low, across.high, 0, WIDTH), Scale(up.low, up.high, HEIGHT, 0)
    x_ticks = [(_percent(x, at), text) for at, text in across.marks]
    return Plot(*words, x, y, x_ticks, [(_percent(y, at), text) for at, text in up.marks])


def _percent(scale: Scale, value: float) -> float:
    return round(100 * float(scale(value)) / max(scale.start, scale.end), 2)


def _runs(*columns: ArrayLike) -> list[Floats]:
    """Split columns into the stretches in which all are finite."""
    table = np.array(columns, float)
    known = np.flatnonzero(np.isfinite(table).all(axis=0))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return [table[:, stretch] for stretch in stretches if len(stretch)]
