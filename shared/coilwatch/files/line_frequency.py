"""Settles a recording's line frequency, and checks an assumed one against the signal."""

import logging
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.options import ReadOptions
from coilwatch.signals.recipe import DEFAULT_LINE_HZ, LINE_FREQUENCIES_HZ
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind

log = logging.getLogger(__name__)

_LISTEN_S = 0.5
_SHORTEST_S = 0.15
_PLAIN_SHARE = 0.25
_OWN_SHARE = 0.02
_COMMON_HZ = 300.0
_PLAIN_RATIO = 10.0
_OVER_NOISE, _NOISE_REACH = 10.0, 12
"""A line is this many times the median power of the bins within that many of it."""
_PACES = np.linspace(0.95, 1.05, 101)
"""A sensor's clock may be 5% off."""
_MAIN_LOBE = np.arange(-1, 2)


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
    power = np.zeros(count // 2 + 1)
    for channel in track.read(start, start + count):
        if np.isfinite(channel).all():
            values = channel.astype(np.float64)
            power += np.abs(np.fft.rfft((values - values.mean()) * np.hanning(count))) ** 2
    bins_a_hz = np.array(track.source.kind.definition.line_harmonics) * count / rate_hz
    low = power[: int(bins_a_hz[-1] * max(LINE_FREQUENCIES_HZ) * _PACES[-1]) + _NOISE_REACH]
    around = sliding_window_view(np.pad(low, _NOISE_REACH, "reflect"), 2 * _NOISE_REACH + 1)
    lines = np.maximum(low - _OVER_NOISE * np.median(around, axis=1), 0)
    combs = {hz: _best_comb(lines, hz * bins_a_hz) for hz in LINE_FREQUENCIES_HZ}
    # A line that both grids can make, such as 300 or 600 Hz, speaks for neither.
    bins_hz = np.arange(len(low)) * rate_hz / count
    off_hz = np.abs(bins_hz - _COMMON_HZ * np.maximum(np.rint(bins_hz / _COMMON_HZ), 1))
    is_common = np.logical_and(*combs.values()) | (off_hz <= 2 * rate_hz / count)
    own = {hz: lines[comb & ~is_common].sum() for hz, comb in combs.items()}
    weaker, stronger = sorted(own, key=own.__getitem__)
    is_hum = low[combs[stronger]].sum() > _PLAIN_SHARE * power.sum()
    is_plain = own[stronger] > max(_OWN_SHARE * power.sum(), _PLAIN_RATIO * own[weaker])
    return stronger if is_hum and is_plain else None


def _best_comb(lines: NDArray[np.float64], places: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the bins around `places`, at the clock error that puts the most power into them."""
    teeth = np.rint(np.outer(_PACES, places)).astype(int)[..., None] + _MAIN_LOBE
    teeth = teeth.clip(0, len(lines) - 1)
    # Roots, so that many lines outweigh one loud tone.
    best = np.sqrt(lines[teeth].sum(axis=2)).sum(axis=1).argmax()
    return np.isin(np.arange(len(lines)), teeth[best])
