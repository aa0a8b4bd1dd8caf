"""Finds the sample rate and the gaps in a column of times."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Stream
from coilwatch.files.input_file import InputFile
from coilwatch.files.tracks import log_advice
from coilwatch.signals.sources import Samples

Times = NDArray[np.float64]

MAX_GAP_RATIO = 100
"""Missing samples for each one present. It stops one false time from making an endless file."""
_FREE_GAP_SAMPLES = 100_000
_BATCH = 1 << 16
_JUMP = 1.6
"""Above the 1.5 steps that rounding can make of one, below the 2 of a lost sample."""
_MOST_JUMPS = 0.05
_STRETCH = 128
_MOST_DRIFT = 1.04
_DAY_S = 86_400.0
_COUNTER_PERIODS = (2**8, 2**32 / 1e6, 2**16, 2**32 / 1e3, 2**24, 2**31, 2**32)
"""Where a counter starts again, among them 32 bits of microseconds written as s or ms."""
_CLOCK_PERIODS = (60, 1e3, 1e6, 1e9)
_SHORT_PERIODS = tuple(2**bits for bits in range(3, 8))
_ROUND_PERIODS = (*(2**bits for bits in range(9, 31)), *(10**n for n in range(3, 10)), 6e4, 6e7)
"""These are lengths of records too, so a count from 0 that ends at one may be a new record."""


@dataclass(frozen=True)
class Axis:
    """A column that says when each row was taken. NaN marks a row where it does not."""

    pieces: Iterable[NDArray[np.floating]]
    """The column from top to bottom. It is gone through once."""
    unit_s: float | None
    """None for a count of samples, or a time in an unknown unit: these show gaps, but no rate."""
    time_of_day: bool = False
    is_clock_part: bool = False
    """It may be the seconds or a fraction of them, beside the coarser parts of a clock."""


@dataclass(frozen=True)
class Spacing:
    rate_hz: float | None = None
    gaps: dict[int, float] = field(default_factory=dict)
    """The number of samples that are missing before a row."""


@dataclass(frozen=True)
class _Steps:
    """From each time to the next that differs. A coarse clock repeats a time for several rows."""

    last_row: NDArray[np.int64]
    rows: NDArray[np.int64]
    before: Times
    after: Times
    elapsed: Times


class _UnevenError(Exception):
    def __init__(self, usual_step: float) -> None:
        self.usual_step = usual_step


def find_spacing(file: InputFile, axis: Axis, rate_hz: float | None) -> Spacing:
    """`rate_hz` is the user's word that the rows are evenly spaced, even if the times are not."""
    try:
        with np.errstate(all="ignore"):
            step, doubt, gaps = _measure(file, _steps(file, axis))
    except _UnevenError as uneven:
        if rate_hz is None:
            _refuse_log(file, axis, uneven.usual_step)
            raise BadInputError(
                f"the times in {file} are not evenly spaced. If its samples are, pass --rate."
            ) from None
        file.warn(f"the times in {file} are not evenly spaced; going by --rate alone")
        return Spacing(rate_hz)
    return Spacing(_roundest(1 / step / axis.unit_s, doubt) if step and axis.unit_s else None, gaps)


def timed(file: InputFile, stream: Stream, spacing: Spacing) -> Stream:
    """Return the stream at the rate of its times, with NaN wherever they jump."""
    stream = replace(stream, rate_hz=spacing.rate_hz or stream.rate_hz)
    return _with_gaps(file, stream, spacing.gaps) if spacing.gaps else stream


def _batches(axis: Axis) -> Iterator[tuple[int, Times]]:
    """Join the pieces into batches that are long enough to show the usual step."""
    start, count, held = 0, 0, []
    for piece in axis.pieces:
        held.append(piece.astype(np.float64))
        if (count := count + len(piece)) >= _BATCH:
            yield start, np.concatenate(held)
            start, count, held = start + count, 0, []
    if held:
        yield start, np.concatenate(held)


def _steps(file: InputFile, axis: Axis) -> Iterator[_Steps]:
    rows, times = np.empty(0, np.int64), np.empty(0)
    periods = _COUNTER_PERIODS + _CLOCK_PERIODS * axis.is_clock_part
    periods += _SHORT_PERIODS * (axis.unit_s is None)
    for start, batch in _batches(axis):
        known = np.flatnonzero(np.isfinite(batch))
        rows, times = np.r_[rows[-1:], start + known], np.r_[times[-1:], batch[known]]
        changed = np.diff(times, prepend=np.nan) != 0
        rows, times = rows[changed], times[changed]
        if start == 0 and len(rows) > 2 and rows[1] - rows[0] > 1 and not changed[1]:
            rows, times = rows[1:], times[1:]  # the clock's first tick began before the file did
        elapsed = np.diff(times)
        if start == 0 and len(elapsed) and times[0] > 4 * abs(elapsed[0]) + times.min():
            periods += _ROUND_PERIODS
        if axis.time_of_day:
            elapsed[elapsed < -_DAY_S / 2] += _DAY_S
        elif (elapsed < 0).any():
            _unwrap(elapsed, periods)
        for at in np.flatnonzero(elapsed < 0)[:1]:
            _refuse_log(file, axis, float(np.median(np.abs(elapsed / np.diff(rows)))))
            raise BadInputError(
                f"in {file}, time runs back from {times[at]:.10g} to {times[at + 1]:.10g} at "
                f"sample {rows[at + 1] + 1}. Split the file there; or if its rows are in order and "
                "evenly spaced, pass --time-column none, --rate and the channels in --signal."
            )
        if len(elapsed):
            yield _Steps(rows[1:], np.diff(rows), times[:-1], times[1:], elapsed)


def _refuse_log(file: InputFile, axis: Axis, usual_step: float) -> None:
    """A log's outages and changes of summer time are no damage, so name the command for logs."""
    if axis.unit_s and usual_step and (advice := log_advice(1 / (usual_step * axis.unit_s))):
        raise BadInputError(f"{file} is no waveform. {advice}") from None


def _unwrap(elapsed: Times, periods: tuple[float, ...]) -> None:
    """Mend each step back that is a usual step forward in a counter of one of the periods."""
    if len(forward := elapsed[elapsed > 0]):
        usual = np.median(forward)
        for period in periods:
            wrapped = (elapsed < 0) & (elapsed + period > 0) & (elapsed + period < 4 * usual)
            elapsed[wrapped & (period >= 8 * usual)] += period


def _measure(file: InputFile, batches: Iterator[_Steps]) -> tuple[float, float, dict[int, float]]:
    """Return the step, its relative uncertainty, and the samples missing before each row."""
    if (first := next(batches, None)) is None:
        return 0.0, 0.0, {}
    longest = _longest_usual_step(first.elapsed)
    usual = first.elapsed <= longest
    guess = first.elapsed[usual].sum() / first.rows[usual].sum()
    jumps: list[tuple[int, int, float]] = []
    elapsed = rows = steps = repeats = scatter = at_least = 0.0
    at_most = np.inf
    for batch in chain([first], batches):
        allowed = np.maximum(longest, (batch.rows + np.where(batch.rows > 1, 1.5, 0)) * guess)
        jumped = batch.elapsed > np.maximum(allowed, _rounded_step(batch, guess))
        jumps += zip(batch.last_row[jumped], batch.rows[jumped], batch.elapsed[jumped], strict=True)
        steps += len(jumped)
        if len(jumps) > max(3, _MOST_JUMPS * steps):
            raise _UnevenError(guess)
        if jumped.all():
            continue
        spans, counts = batch.elapsed[~jumped], batch.rows[~jumped]
        elapsed, rows = elapsed + spans.sum(), rows + counts.sum()
        repeats += np.count_nonzero((counts > 1) & (spans < (counts - 0.75) * guess))
        scatter = max(scatter, np.ptp(spans - counts * guess))
        starts = np.arange(0, len(spans), _STRETCH)
        span, count = np.add.reduceat(spans, starts), np.add.reduceat(counts, starts)
        slack = 2 * np.maximum.reduceat(spans, starts)
        at_least = max(at_least, ((span - slack) / count).max())
        at_most = min(at_most, ((span + slack) / count).min())
    if not 0 < elapsed < np.inf or at_least > _MOST_DRIFT * at_most:
        raise _UnevenError(guess)
    if 0 < repeats <= max(1, steps / 200):
        file.warn(f"{file} gives {repeats:.0f} time(s) to more than one row; reading every row")
    step = float(elapsed / rows)
    gaps = {int(row): float(span / step - count) for row, count, span in jumps}
    return step, float(scatter * (len(jumps) + 1) / elapsed), gaps


def _longest_usual_step(elapsed: Times) -> float:
    typical = float(np.quantile(elapsed, 0.5, method="lower"))
    # 800 Hz on a millisecond clock steps 1, 1, 1, 2: a rhythm that lost samples do not keep.
    doubled = np.flatnonzero(np.abs(elapsed / typical - 2) < 0.01)
    is_last_digit = abs((np.log10(typical) + 0.5) % 1 - 0.5) < 0.01
    if is_last_digit and len(doubled) >= max(5, len(elapsed) / 50):
        low, high = np.quantile(np.diff(doubled), [0.05, 0.95])
        if high - low <= 2:
            return 2.5 * typical
    return _JUMP * typical


def _rounded_step(batch: _Steps, step: float) -> Times:
    """Return the step that `%g` or `0.00E+00` can make, as each power of ten drops a decimal."""
    times = np.stack([batch.before, batch.after])
    grains = 10 ** np.floor(np.log10(np.abs(times) + 1e-300))
    # Fewer than six digits are taken for the format only if no time has more.
    digits = next((n for n in (3, 4, 5) if _is_whole(times / grains * 10 ** (n - 1)).all()), 6)
    grain = grains.max(axis=0) / 10 ** (digits - 1)
    rounded = _is_whole(times / grains * 10 ** (digits - 1)).all(axis=0)
    return np.where(rounded, 1.001 * grain * np.ceil(batch.rows * step / grain - 0.01), 0.0)


def _is_whole(numbers: Times) -> NDArray[np.bool_]:
    return np.less(np.abs(numbers - np.rint(numbers)), 1e-6)


def _roundest(rate_hz: float, doubt: float) -> float:
    """Return the rate with the fewest digits that the times allow, such as 12000 for 11999.97."""
    reach = rate_hz * min(doubt + 1e-9, 1e-3)
    shortened = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 10))
    return next((rate for rate in shortened if abs(rate - rate_hz) <= reach), rate_hz)


def _with_gaps(file: InputFile, stream: Stream, gaps: dict[int, float]) -> Stream:
    if not sum(gaps.values()) <= max(MAX_GAP_RATIO * stream.length, _FREE_GAP_SAMPLES):
        widest = max(gaps, key=gaps.__getitem__)
        raise BadInputError(
            f"in {file}, time jumps by {gaps[widest]:.3g} steps at sample {widest + 1}, and the "
            f"gaps are over {MAX_GAP_RATIO} times as long as the data. Split the file at its gaps."
        )
    rows = [0, *gaps, stream.length]
    shifts = [0, *accumulate(max(1, round(missing)) for missing in gaps.values())]
    starts = [row + shift for row, shift in zip(rows, shifts, strict=False)]
    file.note_damage(
        f"in {file}, time jumps {len(gaps)} time(s), first at sample {rows[1] + 1}: "
        f"{shifts[-1]} samples are missing, left as gaps"
    )

    def read(start: int, end: int) -> Samples:
        samples = np.full((len(stream.channels), end - start), np.nan, np.float32)
        for run in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            shift = shifts[run]
            first, last = max(rows[run], start - shift), min(rows[run + 1], end - shift)
            if first < last:
                samples[:, first + shift - start : last + shift - start] = stream.read(first, last)
        return samples

    return replace(stream, length=stream.length + shifts[-1], read=read)
