"""Finds a sensor's clock error from the hum, and corrects its rate for the models."""

from dataclasses import replace

from coilwatch.baseline.recordings import overview
from coilwatch.features.catalogue import describe
from coilwatch.signals.recipe import count_windows
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind

_GRID_TOLERANCE = 0.005
"""A grid keeps this close to its nominal frequency. More is the sensor's clock."""
_LARGEST_ERROR = 0.049
"""The search ends at 5%, and a hum that seems to lie there lies somewhere beyond."""
_LEAST_PROMINENCE_DB = 25.0
"""Noise alone puts a line about 15 dB over its neighbours, at some pace among those searched."""


def clock_errors(recording: Recording) -> dict[Kind, float]:
    """Return by what share each kind's stated rate is too high, where a clear hum shows it."""
    measured = [(describe(name), value) for name, value in overview(recording).items()]
    clear = {
        about.kind
        for about, value in measured
        if about.quantity == "prominence" and value >= _LEAST_PROMINENCE_DB
    }
    return {
        about.kind: value / 100
        for about, value in measured
        if about.quantity == "clock_error"
        and about.kind in clear
        and recording.tracks[about.kind].length  # exported windows cannot be cut again
        and _GRID_TOLERANCE < abs(value / 100) < _LARGEST_ERROR
    }


def at_true_rates(recording: Recording, errors: dict[Kind, float]) -> Recording:
    """The baseline follows the hum wherever it lies, but a model needs it at whole harmonics."""
    tracks = dict(recording.tracks)
    for kind, share in errors.items():
        source = tracks[kind].source
        true_hz = max(source.rate_hz / (1 + share), kind.definition.least_rate_hz)
        tracks[kind] = replace(tracks[kind], source=replace(source, rate_hz=true_hz))
    corrected = replace(recording, tracks=tracks)
    return corrected if count_windows(corrected.duration_s, corrected.line_hz) else recording
