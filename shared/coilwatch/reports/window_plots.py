"""One window's channels as a report draws them: harmonics, waveform and GAF images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log10

import numpy as np

from coilwatch.features.catalogue import channel_names, describe
from coilwatch.indicator_words import channel_unit, channel_words
from coilwatch.reports.charts import BOTTOM, TOP, Chart, Scale, Stroke, across, trace, upward
from coilwatch.reports.formatting import number
from coilwatch.reports.gaf_images import gaf_images
from coilwatch.signals.recipe import CYCLES
from coilwatch.signals.sources import Kind, Samples
from coilwatch.signals.windows import Window

_DECADES = 4
"""Of a spectrum. Below them lies noise."""
_MOST_TICKS = 6


@dataclass(frozen=True)
class ChannelFigure:
    title: str
    unit: str
    is_envelope: bool
    spectrum: Chart | None
    has_baseline: bool
    waveform: Chart
    fields: tuple[str, str]
    """The GASF and the GADF, as data URLs."""


def draw_channels(
    window: Window, measured: Mapping[str, float], expected: Mapping[str, float]
) -> list[ChannelFigure]:
    figures, line_hz = [], window.capture.line_hz
    for kind, signal in window.signals.items():
        source = window.capture.source(kind)
        for row, name in enumerate(channel_names(source)):
            lines, usual = (_harmonics(each, kind, name) for each in (measured, expected))
            figures.append(
                ChannelFigure(
                    channel_words(kind, name),
                    channel_unit(kind, source.channels[row]),
                    kind.definition.demodulation is not None,
                    _spectrum(lines, usual, line_hz) if lines else None,
                    bool(usual),
                    _waveform(signal, row, 1000 * CYCLES / line_hz),
                    gaf_images(signal[row]),
                )
            )
    return figures


def _harmonics(indicators: Mapping[str, float], kind: Kind, channel: str) -> dict[int, float]:
    described = ((describe(name), value) for name, value in indicators.items())
    return {a.order: v for a, v in described if a.order and (a.kind, a.channel) == (kind, channel)}


def _waveform(signal: Samples, row: int, duration_ms: float) -> Chart:
    """Draw a channel on a scale that holds its fellows too: a fault may lie in their ratios."""
    x, (y, y_ticks) = across(0, duration_ms), upward(signal)
    times = np.linspace(0, duration_ms, signal.shape[1], endpoint=False)
    marks = [(float(ms), f"{ms} ms") for ms in range(0, 160, 40)]
    return Chart(x.ticks(marks), y_ticks, [Stroke("wave", trace(x(times), y(signal[row])))])


def _spectrum(lines: Mapping[int, float], usual: Mapping[int, float], line_hz: float) -> Chart:
    """Draw each harmonic as a bar on a log scale, with a dot where the baseline expects it."""
    top, last = ceil(log10(max(*lines.values(), *usual.values(), 1e-12))), max(lines)
    x, y = across(0, last + 1), Scale(top - _DECADES, top, BOTTOM, TOP)

    def points(amplitudes: Mapping[int, float]) -> Sequence[tuple[float, float]]:
        heights = y(np.log10(np.maximum(list(amplitudes.values()), 1e-30)))
        return list(zip(x(list(amplitudes)).tolist(), heights.tolist(), strict=True))

    step = next(step for step in (1, 2, 4, 10, 20, 40, last) if last <= _MOST_TICKS * step)
    return Chart(
        x.ticks([(order, f"{order * line_hz:.0f} Hz") for order in range(step, last + 1, step)]),
        y.ticks([(n, number(10.0**n)) for n in range(top - _DECADES, top + 1)]),
        [
            Stroke("bars", "".join(f"M{at:g},{BOTTOM}V{high:g}" for at, high in points(lines))),
            Stroke("dots", "".join(f"M{at:g},{high:g}h0" for at, high in points(usual))),
        ],
    )
