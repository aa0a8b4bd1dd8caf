"""One window as an engineer looks at it: each channel's spectrum, waveform and GAF images."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from coilwatch.baseline.peer_comparison import Outlier, rank_phases
from coilwatch.features.catalogue import channel_names, spectra
from coilwatch.schema.documents import utc
from coilwatch.schema.trends import Snapshot
from coilwatch.signals.quality import Defect
from coilwatch.signals.recipe import CYCLES
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window
from coilwatch_console.pages.charts import Chart, spectrum_chart, waveform_chart
from coilwatch_console.pages.gaf_images import gaf_images
from coilwatch_console.pages.wording import channel_words
from coilwatch_console.store.snapshots import window_of


@dataclass(frozen=True)
class ChannelPlot:
    """One channel."""

    title: str
    kind: Kind
    unit: str
    spectrum: Chart
    has_baseline: bool
    waveform: Chart
    gasf: str
    gadf: str


@dataclass(frozen=True)
class Signals:
    time: datetime
    panels: list[ChannelPlot]
    defects: Mapping[Kind, Defect]
    phases: list[Outlier]


def draw_window(
    window: Window, indicators: Mapping[str, float], expected: Mapping[str, float]
) -> Signals:
    measured = {(one.kind, one.channel): one for one in spectra(indicators)}
    usual = {(one.kind, one.channel): one.amplitudes for one in spectra(expected)}
    panels = []
    for kind, signal in window.signals.items():
        for name, points in zip(channel_names(window.capture.source(kind)), signal, strict=True):
            spectrum, healthy = measured[kind, name], usual.get((kind, name), ())
            panels.append(
                ChannelPlot(
                    channel_words(kind, name),
                    kind,
                    spectrum.unit,
                    spectrum_chart(spectrum.orders, spectrum.amplitudes, healthy),
                    bool(healthy),
                    waveform_chart(points, 1000 * CYCLES / window.capture.line_hz, signal),
                    *gaf_images(points),
                )
            )
    phases = rank_phases(indicators, window.capture.sources)
    return Signals(utc(window.end_ns), panels, window.defects, phases)


def draw_snapshots(newest_first: Iterable[Snapshot]) -> list[Signals]:
    """Draw the latest window of each set of sensors that a newer set has not replaced."""
    drawn, seen = [], set[tuple[Kind, str]]()
    for snapshot in newest_first:
        window = window_of(snapshot)
        sensors = {(s.kind, c.sensor) for s in window.capture.sources for c in s.channels}
        if not sensors <= seen:
            drawn.append(draw_window(window, snapshot.indicators, snapshot.expected))
        seen |= sensors
    return drawn
