"""How windows are cut. Training, `diagnose` and the services all follow this one recipe."""

from math import ceil, floor

from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Source

POINTS = 2048
CYCLES = 8
"""Line cycles in a window, so that harmonic n falls in bin 8n on both 50 and 60 Hz grids."""
GUARD_CYCLES = 1
"""Read on each side of a window and then dropped, so that no filter shows its edge."""
RECIPE = f"v1:{CYCLES}-cycles:{POINTS}-points"
"""Carried by every window and bundle. It changes whenever the same samples would cut otherwise."""

LINE_FREQUENCIES_HZ = (50.0, 60.0)
DEFAULT_LINE_HZ = 50.0

_ROUNDING = 1e-6


def check_line_hz(line_hz: float) -> None:
    if line_hz not in LINE_FREQUENCIES_HZ:
        raise BadInputError(f"the nominal line frequency is {line_hz:g} Hz; it must be 50 or 60")


def shortest_capture_s(line_hz: float) -> float:
    return (CYCLES + 2 * GUARD_CYCLES) / line_hz


def count_windows(duration_s: float, line_hz: float) -> int:
    cycles = duration_s * line_hz + _ROUNDING
    return max(0, floor((cycles - 2 * GUARD_CYCLES) / CYCLES))


def window_offset_s(index: int, line_hz: float) -> float:
    """Return how long after its capture's origin a window starts."""
    return (GUARD_CYCLES + index * CYCLES) / line_hz


def sample_at(source: Source, offset_s: float) -> float:
    """Return the fractional index of the sample taken `offset_s` after the origin."""
    return (offset_s + source.lead_ns / 1e9) * source.rate_hz


def needed_samples(source: Source, index: int, line_hz: float) -> range:
    """Return the indexes of the samples that a window is made from, its guards included."""
    first = sample_at(source, index * CYCLES / line_hz)
    start = ceil(first - _ROUNDING)
    end = floor(first + shortest_capture_s(line_hz) * source.rate_hz + _ROUNDING)
    return range(start, end)
