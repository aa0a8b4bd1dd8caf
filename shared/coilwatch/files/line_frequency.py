"""Settles a recording's line frequency, and checks an assumed one against the signal."""

import logging
from collections.abc import Mapping
from functools import cache

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.options import ReadOptions
from coilwatch.signals.recipe import DEFAULT_LINE_HZ, LINE_FREQUENCIES_HZ
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind

log = logging.getLogger(__name__)

_LISTEN_S = 0.5
_SHORTEST_S = 0.15
_PLAIN_SHARE = 0.25
_PLAIN_RATIO = 30.0


def settle_line_hz(
    name: str, tracks: Mapping[Kind, Track], stated_hz: set[float], options: ReadOptions
) -> float:
    if options.line_hz:
        return float(options.line_hz)
    if stated_hz:
        if len(stated_hz) > 1 or not stated_hz <= set(LINE_FREQUENCIES_HZ):
            stated = " and ".join(f"{hz:g}" for hz in sorted(stated_hz))
            raise BadInputError(
                f"{name} states a line frequency of {stated} Hz. Pass --line-hz 50 or --line-hz 60."
            )
        return min(stated_hz)
    assumed_hz = float(options.fallback_line_hz or DEFAULT_LINE_HZ)
    (other_hz,) = set(LINE_FREQUENCIES_HZ) - {assumed_hz}
    shown = {
        kind: _shown_hz(track) for kind, track in tracks.items() if kind.definition.line_harmonics
    }
    if other_hz in shown.values() and assumed_hz not in shown.values():
        raise BadInputError(
            f"{name} states no line frequency, and its signal shows a {other_hz:g} Hz grid, not "
            f"the {assumed_hz:g} Hz assumed. Pass --line-hz {other_hz:g}."
        )
    _say_assumed(assumed_hz)
    return assumed_hz


@cache
def _say_assumed(line_hz: float) -> None:
    """Cached, so that a thousand files make one line."""
    log.warning("assuming a %g Hz grid, which the file does not state. --line-hz sets it.", line_hz)


def _shown_hz(track: Track) -> float | None:
    """Return the grid whose harmonics plainly hold the signal's power, if either does."""
    rate_hz = track.source.rate_hz
    count = min(track.length, int(_LISTEN_S * rate_hz))
    if count < _SHORTEST_S * rate_hz:
        return None
    start = (track.length - count) // 2
    frequencies = np.fft.rfftfreq(count, 1 / rate_hz)
    power = np.zeros_like(frequencies)
    for channel in track.read(start, start + count):
        if np.isfinite(channel).all():
            values = channel.astype(np.float64)
            power += np.abs(np.fft.rfft((values - values.mean()) * np.hanning(count))) ** 2
    held = {}
    for line_hz in LINE_FREQUENCIES_HZ:
        harmonics = line_hz * np.array(track.source.kind.definition.line_harmonics)[:, None]
        reach = np.maximum(0.01 * harmonics, min(1.5 * rate_hz / count, 4.0))
        held[line_hz] = power[(np.abs(frequencies - harmonics) <= reach).any(axis=0)].sum()
    weaker, stronger = sorted(held, key=held.__getitem__)
    plain = held[stronger] > max(_PLAIN_SHARE * power.sum(), _PLAIN_RATIO * held[weaker])
    return stronger if plain else None
