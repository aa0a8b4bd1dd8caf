"""One window of each class, as a waveform and as Gramian angular fields."""

from dataclasses import dataclass

from coilwatch.features.gaf import fields
from coilwatch.features.model_features import Floats, rms
from coilwatch.features.network_inputs import View, prepare
from coilwatch.signals.sources import Kind
from coilwatch_lab.evaluation import Evaluation
from coilwatch_lab.report.charts import waveform
from coilwatch_lab.report.figures import heat_map

_SERIES = {
    View.WINDOW_FIELD: ("window",),
    View.SPECTRUM_AND_CYCLE_FIELDS: ("spectrum", "mean cycle"),
}
"""What a view makes a field of, for each channel, in order."""


@dataclass(frozen=True)
class GalleryEntry:
    label: str
    rms: float
    waveform: str
    fields: dict[str, str]
    """Of the first channel, by title."""


def gallery(scores: Evaluation) -> dict[Kind, list[GalleryEntry]]:
    """An absolute GAF model's fields are those that it reads; any other gets the GAF paper's."""
    view = scores.models[0].view
    view = view if view in _SERIES else View.WINDOW_FIELD
    found = {
        kind: [
            _entry(one.label, view, kind, scores.samples[one.label][kind])
            for one in scores.classes
            if kind in scores.samples.get(one.label, {})
        ]
        for kind in scores.kinds
    }
    return {kind: specimens for kind, specimens in found.items() if specimens}


def _entry(label: str, view: View, kind: Kind, signal: Floats) -> GalleryEntry:
    sums, differences = fields(prepare(view, kind, signal[None])[0, :, :: len(signal)])
    images: dict[str, str] = {}
    for series, gasf, gadf in zip(_SERIES[view], sums, differences, strict=True):
        images |= {f"GASF, {series}": heat_map(gasf), f"GADF, {series}": heat_map(gadf)}
    return GalleryEntry(label, rms(signal[None]).item(), waveform(signal), images)
