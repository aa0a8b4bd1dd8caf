"""Finds the channels whose signal spans too few of the converter's steps to show much."""

import logging

import numpy as np

from coilwatch.features.catalogue import channel_names
from coilwatch.signals.recording import Recording

log = logging.getLogger("coilwatch.files")

_FEWEST_LEVELS = 16
"""With four bits, rounding alone makes noise and false harmonics only 26 dB below a full sine."""
_CHECKED_SAMPLES = 1 << 16


def coarse_channels(recording: Recording) -> list[str]:
    """Log and return a warning for each. A flat channel is a defect, and is told as one."""
    warnings = []
    for kind, track in recording.tracks.items():
        if not track.length:  # exported windows hold no raw samples
            continue
        samples = track.read(0, min(track.length, _CHECKED_SAMPLES))
        for name, values in zip(channel_names(track.source), samples, strict=True):
            if 1 < (levels := len(np.unique(values[np.isfinite(values)]))) < _FEWEST_LEVELS:
                warnings.append(
                    f"{recording.name}: {kind} channel {name} is too coarse to show faint faults, "
                    f"with only {levels} different values. Use a smaller range, or more digits."
                )
                log.warning("%s", warnings[-1])
    return warnings
