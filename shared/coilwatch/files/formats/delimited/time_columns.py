"""Tells the columns that count time or samples from those that hold a signal."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import isclose

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Stream, as_samples
from coilwatch.files.formats.delimited.headings import is_time_name, split_unit
from coilwatch.files.formats.delimited.timeline import Axis, Spacing, find_spacing, timed
from coilwatch.files.formats.paging import Page, in_pages
from coilwatch.files.input_file import InputFile
from coilwatch.files.units import is_unit, seconds_in
from coilwatch.signals.sources import MAX_RATE_HZ, Channel

Values = NDArray[np.floating]

HEAD_ROWS = 2_000
"""The rows by which a table's columns are sorted."""

_COUNTER = re.compile(r"|[xtn#]|x[ _-].*|index|idx|no\.?|row|samples?(?:[ _].*)?|seq\w*", re.I)
_CLOCK_PART = re.compile(r"(?:year|month|day|hour|minute)s?|date", re.IGNORECASE)
_TALLY = re.compile(
    r"(?:packet|pkt|frame|block|batch|seq|sequence|counter|cnt)(?:[ _]?(?:no|nr|num\w*|id|count))?",
    re.IGNORECASE,
)
_SPECTRUM = re.compile(r"freq(?:uency|uenz)?\b.*|.*\bk?hz\b.*", re.IGNORECASE)
_EPOCH_UNITS_S = {9: 1.0, 12: 1e-3, 15: 1e-6, 18: 1e-9}
"""Unix time shows its unit by its power of ten."""
_SERIAL_DAYS = ((36_526, 73_051), (730_486, 767_011))
"""The years 2000 to 2099, as spreadsheets and MATLAB count days."""
_SURE_ROWS = 16
_NO_COLUMN = "none"


@dataclass(frozen=True)
class Roles:
    """Places among a table's columns."""

    signals: tuple[int, ...]
    time: int | None = None
    unit_s: float | None = None
    guessed: bool = False
    """Seconds are only assumed, so any stated rate comes first."""
    time_of_day: bool = False
    has_clock_parts: bool = False
    """Other columns hold the hours and minutes, so the time column starts again and again."""


def find_roles(
    file: InputFile,
    channels: Sequence[Channel],
    head: Page,
    time_column: str | None = None,
    clocks: Sequence[int] = (),
    numbers: Sequence[int] = (),
    ramps: bool = True,
) -> Roles:
    """Sort the columns by their headings, and with `ramps` by `head`, which is their first rows.

    `time_column` is the user's choice. `clocks` hold times of day. `numbers` are those that the
    user sees, where the file has other columns among these.
    """
    numbers = numbers or range(1, len(channels) + 1)
    labels = [each.name or f"column {n}" for each, n in zip(channels, numbers, strict=True)]
    is_untimed = (time_column or "").lower() == _NO_COLUMN
    told = [] if is_untimed or not time_column else [_find(file, time_column, channels, numbers)]

    def is_tally(at: int) -> bool:
        """Tell a number of packets, or a countdown: they are no signal, and give no time."""
        is_named = _TALLY.fullmatch(channels[at].name) and not np.nansum(head[at] % 1)
        return bool(
            is_named or (ramps and at != others[0] and _is_counter(channels[at], -head[at]))
        )

    with np.errstate(all="ignore"):
        axes = _axes(channels, head, [*clocks, *told], ramps and not is_untimed)
        others = [at for at in range(len(channels)) if at not in axes]
        counters = [at for at in others if ramps and _is_counter(channels[at], head[at])]
        counters = counters if len(counters) < len(others) and not is_untimed else []
        parts = _clock_parts(channels, head, [] if is_untimed else axes + counters)
        if not is_untimed:
            parts += [at for at in others if at not in counters + parts and is_tally(at)]
        if not (signals := tuple(at for at in others if at not in counters + parts)):
            raise BadInputError(f"{file} holds times, but no column of bare numbers beside them")
        best = Roles(signals)
        if choices := [] if is_untimed else told or sorted(axes + counters):
            best = _best_time(file, channels, head, best, choices, clocks)
            file.notes.guesses["time_column"] = labels[best.time or 0]
    if axes and _SPECTRUM.fullmatch(f"{channels[axes[0]].name} {channels[axes[0]].unit}"):
        raise BadInputError(f"{file} holds a spectrum. Export the waveform instead.")
    file.leave_out([labels[at] for at in axes if at != best.time])
    file.leave_out(
        [labels[at] for at in sorted(counters + parts) if at != best.time],
        "a clock or counter is no signal. --time-column none keeps it",
    )
    units_s = {seconds_in(channels[at].unit) for at in axes} - {None}
    return replace(best, has_clock_parts=bool(parts) or len(units_s) > 1)


def spacing_of(
    file: InputFile, roles: Roles, pages: Iterable[Page], rate_hz: float | None
) -> Spacing:
    if roles.time is None:
        return Spacing()
    times = (page[roles.time] for page in pages)
    axis = Axis(times, roles.unit_s, roles.time_of_day, roles.has_clock_parts)
    return find_spacing(file, axis, rate_hz)


def to_stream(
    file: InputFile,
    channels: Sequence[Channel],
    roles: Roles,
    table: tuple[int, Callable[[int, int], Page]],
    stated_hz: float | None,
    rate_hz: float | None,
    spacing: Spacing | None = None,
) -> Stream:
    """Return a table's signals, at the rate of its times, or else the stated one.

    A caller that has been through the table already gives its `spacing`, and saves a pass.
    """
    length, read = table
    spacing = spacing or spacing_of(file, roles, in_pages(read, 0, length), rate_hz)
    if (measured_hz := spacing.rate_hz) and roles.guessed and (told_hz := rate_hz or stated_hz):
        if not any(isclose(measured_hz * 1000**n, told_hz, rel_tol=0.01) for n in range(4)):
            file.warn(f"{file}: going by {told_hz:.7g} Hz, which its times do not bear out")
        spacing = replace(spacing, rate_hz=told_hz)
    elif measured_hz and stated_hz and isclose(measured_hz, stated_hz, rel_tol=1e-4):
        spacing = replace(spacing, rate_hz=stated_hz)  # the same rate, less the times' rounding
    elif measured_hz and not rate_hz:
        file.notes.guesses["rate"] = "from the times" + ", whose unit is assumed" * roles.guessed
    signals = list(roles.signals)
    stream = Stream(
        tuple(channels[at] for at in signals),
        stated_hz,
        length,
        lambda start, end: as_samples(read(start, end)[signals]),
    )
    if roles.time is not None and roles.unit_s and length and not roles.time_of_day:
        stream = replace(stream, start_s=float(read(0, 1)[roles.time, 0]) * roles.unit_s)
    return timed(file, stream, spacing)


def _find(file: InputFile, name: str, channels: Sequence[Channel], numbers: Sequence[int]) -> int:
    spellings = {name.casefold(), split_unit(name).name.casefold()}
    named = [at for at, channel in enumerate(channels) if channel.name.casefold() in spellings]
    if not (found := named or [at for at, number in enumerate(numbers) if str(number) == name]):
        listed = ", ".join(f"{n} {c.name}".strip() for n, c in zip(numbers, channels, strict=True))
        raise BadInputError(
            f"{file} has no column {name!r} for --time-column. It has: {listed:.300}."
        )
    return found[0]


def _axes(channels: Sequence[Channel], head: Page, known: list[int], ramps: bool) -> list[int]:
    """Return the columns that are named as times, that lead and rise, or that repeat those."""
    axes: list[int] = []
    for at, channel in enumerate(channels):
        is_named = is_time_name(channel.name) or seconds_in(channel.unit)
        may_count = ramps or (len(channel.name) > 1 and _COUNTER.fullmatch(channel.name))
        leads = may_count and at == len(axes) < min(2, len(channels) - 1)
        repeats = axes and head.shape[1] > 2 and np.array_equal(head[at], head[axes[0]])
        if at in known or is_named or repeats or (leads and _rises(channel, head[at], at > 0)):
            axes.append(at)
    return axes


def _has_signal_unit(channel: Channel) -> bool:
    return is_unit(channel.unit) and channel.unit != "t"


def _rises(channel: Channel, values: Values, is_second: bool) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    if not len(steps) or _has_signal_unit(channel):
        return False
    counter = bool(_COUNTER.fullmatch(channel.name))
    rising = np.count_nonzero(steps < 0) <= len(steps) / 100 and steps.max() > 0
    typical = np.median(steps)
    even = typical > 0 and np.mean(np.abs(steps / typical - 1) < 0.25) >= 0.75
    if even and rising:
        return len(steps) >= (1 if counter and channel.name else 2 if counter else _SURE_ROWS)
    # A coarse clock, or a jittery one, rises unevenly. No waveform rises for so long, and the edge
    # of a pulse does not rise in every quarter.
    if not rising or len(steps) < 4 * _SURE_ROWS or is_second:
        return False
    return all(part.max() > 0 for part in np.array_split(steps, 4))


def _is_counter(channel: Channel, values: Values) -> bool:
    """Tell a column, in any place, that climbs at one pace but for wraps, or holds Unix time."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if len(steps) < 2 * _SURE_ROWS or _has_signal_unit(channel):
        return False
    if steps.min() >= 0 and 1.2e9 < values[0] <= values[-1] < 2.1e9:
        return True
    falls, climbs = steps[steps < 0], steps[steps >= 0]
    if len(falls) > len(steps) / 15 or (falls > -np.ptp(values) / 2).any() or not climbs.any():
        return False
    climbs = climbs[climbs <= 2 * np.median(climbs[climbs > 0])]  # lost rows do not count
    paces = [part.mean() for part in np.array_split(climbs, 4)]
    return bool(max(paces) < 1.15 * min(paces))


def _clock_parts(channels: Sequence[Channel], head: Page, times: list[int]) -> list[int]:
    """Return the columns of years to seconds: named so, or side by side before a finer time."""

    def is_slow(at: int) -> bool:
        values = head[at][np.isfinite(head[at])]
        fits = (values % 1 == 0) & (values >= 0) & ((values <= 60) | (abs(values - 2050) < 60))
        is_steady = np.count_nonzero(np.diff(values)) <= len(values) / 50
        return bool(len(values) and fits.all() and is_steady) and not channels[at].unit

    parts = {at for at, channel in enumerate(channels) if _CLOCK_PART.fullmatch(channel.name)}
    for end in times:
        first = end
        while first and is_slow(first - 1):
            first -= 1
        # One such column after the signals may as well be a dead channel.
        parts.update(range(first, end) if end - first > 1 or first == 0 else ())
    return sorted(parts - set(times))


def _best_time(
    file: InputFile,
    channels: Sequence[Channel],
    head: Page,
    untimed: Roles,
    choices: list[int],
    clocks: Sequence[int],
) -> Roles:
    """Choose the finest of the columns whose unit is known."""

    def timed_by(at: int) -> Roles:
        if at in clocks:
            return Roles(untimed.signals, at, 1.0, time_of_day=True)
        return Roles(untimed.signals, at, *_unit_of(channels[at], head[at]))

    def worth(roles: Roles) -> tuple[bool, int, bool]:
        return roles.unit_s is not None, len(np.unique(head[roles.time or 0])), not roles.guessed

    best = max(map(timed_by, choices), key=worth)
    for at in choices:
        alike = channels[at] == channels[best.time or 0] and channels[at].name
        if alike and not np.allclose(head[at], head[best.time or 0], 1e-6, 0, equal_nan=True):
            raise BadInputError(
                f"{file} has time columns that differ. Export the channels on one time base."
            )
    return best


def _unit_of(channel: Channel, values: Values) -> tuple[float | None, bool]:
    """Return the seconds in one unit of a column, and whether that is only assumed."""
    if channel.unit:
        return seconds_in(channel.unit), False
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if not (steps > 0).any():
        return None, False
    step = np.median(steps[steps > 0])
    # A count of microseconds since power-up can be as large, but then it steps by hundreds.
    epoch = _EPOCH_UNITS_S.get(int(np.log10(max(values[0], 1))))
    if epoch and values[0] > 1.2e9 and step * epoch <= 1:
        return epoch, True
    if step < 1 / MAX_RATE_HZ and any(first < values[0] < last for first, last in _SERIAL_DAYS):
        return 86_400.0, True
    return (1.0, True) if step < 0.5 else (None, False)
