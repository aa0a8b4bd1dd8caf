"""Tells the columns that count time or samples from those that hold a signal."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import isclose
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Stream, as_samples
from coilwatch.files.formats.delimited.headings import is_time_name
from coilwatch.files.formats.delimited.timeline import Axis, Timing, find_timing, timed
from coilwatch.files.formats.paging import Page, in_pages
from coilwatch.files.units import is_unit, seconds_in
from coilwatch.signals.sources import Channel

log = logging.getLogger(__name__)

_COUNTER = re.compile(r"|[xtn#]|x[ _-].*|index|idx|no\.?|row|samples?(?:[ _].*)?|seq\w*", re.I)
_SPECTRUM = re.compile(r"freq(?:uency|uenz)?\b.*|.*\bk?hz\b.*", re.IGNORECASE)
_EPOCH_UNITS_S = {9: 1.0, 12: 1e-3, 15: 1e-6, 18: 1e-9}
"""Unix time shows its unit by its power of ten."""
_SURE_ROWS = 16


@dataclass(frozen=True)
class Roles:
    """Places among a table's columns."""

    signals: tuple[int, ...]
    time: int | None = None
    unit_s: float | None = None
    guessed: bool = False
    """Seconds are only assumed, so any stated rate comes first."""
    time_of_day: bool = False


def find_roles(
    path: Path,
    channels: Sequence[Channel],
    head: Page,
    clocks: Sequence[int] = (),
    ramps: bool = True,
) -> Roles:
    """Sort the columns by their headings, and by `head`, which is their first rows.

    `clocks` hold times of day. With `ramps`, a first column that rises steadily is time too.
    """
    axes: list[int] = []
    with np.errstate(all="ignore"):
        for at, channel in enumerate(channels):
            leading = ramps and at == len(axes) < min(2, len(channels) - 1)
            repeat = bool(axes) and np.array_equal(head[at], head[axes[0]]) and head.shape[1] > 2
            if at in clocks or repeat or _is_axis(channel, head[at], leading, second=bool(axes)):
                axes.append(at)
        if not (signals := tuple(at for at in range(len(channels)) if at not in axes)):
            raise BadInputError(f"{path} holds times, but no column of bare numbers beside them")
        if not axes:
            return Roles(signals)
        if _SPECTRUM.fullmatch(f"{channels[axes[0]].name} {channels[axes[0]].unit}"):
            raise BadInputError(f"{path} holds a spectrum. Export the waveform instead.")
        choices = [
            Roles(signals, at, 1.0, time_of_day=True)
            if at in clocks
            else Roles(signals, at, *_unit_of(channels[at], head[at]))
            for at in axes
        ]
        best = max(choices, key=lambda roles: _worth(roles, head))
        for at in axes:
            alike = channels[at] == channels[best.time or 0] and channels[at].name
            if alike and not np.allclose(head[at], head[best.time or 0], 1e-6, 0, equal_nan=True):
                raise BadInputError(
                    f"{path} has time columns that differ. Export the channels on one time base."
                )
    return best


def timing_of(path: Path, roles: Roles, pages: Iterable[Page], rate_hz: float | None) -> Timing:
    if roles.time is None:
        return Timing()
    times = (page[roles.time] for page in pages)
    return find_timing(path, Axis(times, roles.unit_s, roles.time_of_day), rate_hz)


def to_stream(
    path: Path,
    channels: Sequence[Channel],
    roles: Roles,
    table: tuple[int, Callable[[int, int], Page]],
    stated_hz: float | None,
    rate_hz: float | None,
    timing: Timing | None = None,
) -> Stream:
    """Return a table's signals, at the rate of its times, or else the stated one.

    A caller that has been through the table already gives its `timing`, and saves a pass.
    """
    length, read = table
    timing = timing or timing_of(path, roles, in_pages(read, 0, length), rate_hz)
    if (measured_hz := timing.rate_hz) and roles.guessed and (told_hz := stated_hz or rate_hz):
        if not any(isclose(measured_hz * 1000**n, told_hz, rel_tol=0.01) for n in range(4)):
            log.warning("%s: going by %.7g Hz, which its times do not bear out", path, told_hz)
        timing = replace(timing, rate_hz=told_hz)
    elif measured_hz and stated_hz and isclose(measured_hz, stated_hz, rel_tol=1e-4):
        timing = replace(timing, rate_hz=stated_hz)  # the same rate, less the times' rounding
    signals = list(roles.signals)
    stream = Stream(
        tuple(channels[at] for at in signals),
        stated_hz,
        length,
        lambda start, end: as_samples(read(start, end)[signals]),
    )
    return timed(path, stream, timing)


def _is_axis(channel: Channel, values: NDArray[np.floating], leading: bool, second: bool) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    if is_time_name(channel.name) or seconds_in(channel.unit):
        return True
    counter = bool(_COUNTER.fullmatch(channel.name))
    if not len(steps) or (is_unit(channel.unit) and channel.unit != "t") or not leading:
        return False
    rising = np.count_nonzero(steps < 0) <= len(steps) / 100 and steps.max() > 0
    typical = np.median(steps)
    even = typical > 0 and np.mean(np.abs(steps / typical - 1) < 0.25) >= 0.75
    if even and rising:
        return len(steps) >= (1 if counter and channel.name else 2 if counter else _SURE_ROWS)
    # A coarse clock, or a jittery one, rises unevenly. No waveform rises for so long.
    return bool(rising and len(steps) >= 4 * _SURE_ROWS and not second and _climbs(steps))


def _climbs(steps: NDArray[np.floating]) -> bool:
    """Tell a steady climb from the edge of a pulse."""
    return all(part.max() > 0 for part in np.array_split(steps, 4))


def _unit_of(channel: Channel, values: NDArray[np.floating]) -> tuple[float | None, bool]:
    """Return the seconds in one unit of a column, and whether that is only assumed."""
    if channel.unit:
        return seconds_in(channel.unit), False
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if not (steps > 0).any():
        return None, False
    if (epoch := _EPOCH_UNITS_S.get(int(np.log10(max(values[0], 1))))) and values[0] > 1.2e9:
        return epoch, True
    return (1.0, True) if np.median(steps[steps > 0]) < 0.5 else (None, False)


def _worth(roles: Roles, head: Page) -> tuple[bool, int, bool]:
    return roles.unit_s is not None, len(np.unique(head[roles.time or 0])), not roles.guessed
