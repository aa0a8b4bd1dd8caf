"""One channel of a window over the same channel of a healthy one: spectrum, waveform and phase."""

from dataclasses import dataclass
from math import ceil, log10

import numpy as np

from coilwatch.features.catalogue import channel_names
from coilwatch.features.condition_indicators import top_order
from coilwatch.indicator_words import channel_unit, channel_words
from coilwatch.reports.charts import Floats
from coilwatch.reports.formatting import number
from coilwatch.reports.gaf_images import gaf_images
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window
from coilwatch_console.charts.plot import Axis, Plot, make_plot, round_axis

_CYCLE = POINTS // CYCLES
_CYCLES_DRAWN = 2
_DECADES = 5
_TOP_ORDER_OF_SLOW_SIGNALS = 20
"""Flux, current and an envelope have little above it. Rattle lies higher."""
_PHASE_BINS = 64


@dataclass(frozen=True)
class ChannelPlace:
    kind: Kind
    place: int
    name: str

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def title(self) -> str:
        return channel_words(self.kind, self.name)


@dataclass(frozen=True)
class ChannelPlots:
    title: str
    plots: list[Plot]
    gasf: str
    gadf: str


def channels_of(window: Window) -> list[ChannelPlace]:
    """List the channels that have points: the valid ones, and those that are only clipped."""
    return [
        ChannelPlace(source.kind, place, name)
        for source in window.capture.sources
        for place, name in enumerate(channel_names(source))
        if _points(window, source.kind, place) is not None
    ]


def draw_channel(
    window: Window, healthy: Window | None, channel: ChannelPlace, key: str
) -> ChannelPlots:
    """`key` is what the legend calls the window."""
    kind, line_hz = channel.kind, window.capture.line_hz
    source, points = window.capture.source(kind), _points(window, kind, channel.place)
    assert points is not None
    usual = _points(healthy, kind, channel.place) if healthy else None
    if healthy and usual is not None:
        usual = np.roll(usual, _lag(window, healthy, kind))
    series = {"healthy": np.full(POINTS, np.nan) if usual is None else usual, key: points}
    unit, is_envelope = channel_unit(kind, source.channels[channel.place]), kind is Kind.ULTRASOUND
    is_hum = kind in (Kind.VIBRATION, Kind.SOUND)
    top = top_order(source, line_hz) if not is_envelope else _TOP_ORDER_OF_SLOW_SIGNALS
    top = top if is_hum else min(top, _TOP_ORDER_OF_SLOW_SIGNALS)
    of = " of the envelope" * is_envelope
    plots = [_phase_plot(series, unit)] * is_envelope
    plots += [_spectrum(series, line_hz, top, of, unit), _waveform(series, line_hz, of, unit)]
    return ChannelPlots(channel.title, plots, *gaf_images(points.astype(np.float32)))


def amplitude_spectrum(points: Floats) -> Floats:
    """Return each bin's peak amplitude under a Hann window. Bin 8n holds harmonic n."""
    taper = np.hanning(POINTS + 1)[:-1]
    amplitudes: Floats = 2 * np.abs(np.fft.rfft((points - points.mean()) * taper)) / taper.sum()
    return amplitudes


def _spectrum(series: dict[str, Floats], line_hz: float, top: int, of: str, unit: str) -> Plot:
    bins = min(CYCLES * top, POINTS // 2) + 1
    hertz = np.arange(bins) * line_hz / CYCLES
    spectra = {key: amplitude_spectrum(points)[:bins] for key, points in series.items()}
    highest = ceil(log10(max(np.nanmax([*spectra.values()]), 1e-12)))
    decades = [(n, number(10.0**n)) for n in range(highest - _DECADES, highest + 1)]
    plot = make_plot(
        (f"Spectrum{of}", unit, ""),
        _axis_to(hertz[-1], "Hz"),
        Axis(highest - _DECADES, highest, decades),
    )
    for style, (key, amplitudes) in zip(("healthy", "measured"), spectra.items(), strict=True):
        plot.line(style, key, hertz, np.log10(np.maximum(amplitudes, 1e-30)))
    plot.read_out(hertz, "Hz", spectra)
    return plot


def _waveform(series: dict[str, Floats], line_hz: float, of: str, unit: str) -> Plot:
    """Draw the two cycles that hold the window's greatest value."""
    length, own = _CYCLES_DRAWN * _CYCLE, [*series.values()][-1]
    first = int(np.abs(own - own.mean()).argmax()) // length * length
    drawn = {key: points[first : first + length] for key, points in series.items()}
    times_ms = np.arange(length) * 1000 / line_hz / _CYCLE
    across = _axis_to(times_ms[-1], "ms")
    plot = make_plot((f"Waveform{of}", unit, ""), across, round_axis(*drawn.values()))
    for style, (key, points) in zip(("healthy", "measured"), drawn.items(), strict=True):
        plot.line(style, key, times_ms, points)
    plot.read_out(times_ms, "ms", drawn)
    return plot


def _phase_plot(series: dict[str, Floats], unit: str) -> Plot:
    """Draw each peak of the envelope at its phase in the line cycle."""
    explanation = (
        "Discharges gather at two phases, half a cycle apart; other noise falls anywhere. "
        "No voltage is measured, so 0° is the start of the window."
    )
    across = Axis(0, 360, [(degrees, f"{degrees}°") for degrees in range(0, 361, 90)])
    words = ("Phase-resolved peaks", unit, explanation)
    plot = make_plot(words, across, round_axis(0, *series.values()))
    for style, (key, points) in zip(("earlier", "late"), series.items(), strict=True):
        peaks = 1 + np.flatnonzero((points[1:-1] > points[:-2]) & (points[1:-1] >= points[2:]))
        plot.dots(style, key, peaks % _CYCLE * 360 / _CYCLE, points[peaks])
    highest = {
        k: one.reshape(CYCLES, _PHASE_BINS, -1).max(axis=(0, 2)) for k, one in series.items()
    }
    plot.read_out((np.arange(_PHASE_BINS) + 0.5) * 360 / _PHASE_BINS, "°", highest)
    return plot


def _lag(window: Window, healthy: Window, kind: Kind) -> int:
    """Windows start at any phase, so find the shift at which the two agree best.

    It is one shift for all the channels, or it would hide that one has changed its phase.
    """
    own, usual = (np.fft.rfft(_signal(one, kind)) for one in (window, healthy))
    return int(np.fft.irfft((own * usual.conj()).sum(axis=0))[:_CYCLE].argmax())


def _axis_to(end: float, unit: str) -> Axis:
    marks = [(at, f"{at:g} {unit}") for at, _ in round_axis(0, end).marks if at <= end]
    return Axis(0, float(end), marks)


def _points(window: Window, kind: Kind, place: int) -> Floats | None:
    points = _signal(window, kind)[place]
    return points if points.any() else None


def _signal(window: Window, kind: Kind) -> Floats:
    """Return (channels, POINTS), with zeros for a channel that has no points."""
    signal = window.partial[kind].points if kind in window.partial else window.signals.get(kind)
    empty = np.zeros((len(window.capture.source(kind).channels), POINTS))
    return empty if signal is None else signal.astype(float)
