"""A series' hourly means against time or against load, over what was expected of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from coilwatch.baseline.regression import robust_scatter
from coilwatch.indicator_words import words_of
from coilwatch.reports.charts import Floats
from coilwatch.reports.formatting import number
from coilwatch.schema.alarms import Alarm
from coilwatch.schema.conditions import Severity, meaning_of
from coilwatch.schema.thermal_status import MEASURED
from coilwatch.schema.trends import LOAD, SCORE, TEMPERATURE
from coilwatch.signals.sources import Source
from coilwatch_console.charts.plot import Axis, Plot, make_plot, round_axis
from coilwatch_console.store.trend_table import Hours, expected_name

DAY_S, HOUR_S = 86_400, 3_600

_STEPS_H = (1, 3, 6, 12, 24, 48)
_MOST_STEPS = 250
_BAND_DEVIATIONS = 3
_FEWEST_HOURS = 6
"""For a scatter, or for a rate."""
_MOST_DOTS = 700
_LOAD_BINS = 20


@dataclass(frozen=True)
class TrendScene:
    """What all the charts of one page share."""

    hours: Hours
    start_s: float
    end_s: float
    sources: Sequence[Source] = ()
    alarms: Sequence[Alarm] = ()
    onset: datetime | None = None
    """When the baseline estimates that the present change began."""
    points: Mapping[str, float] = field(default_factory=dict)
    """By series: one value at `points_s`, whose hour may not be on record yet."""
    points_s: float = 0
    points_key: str = "latest"
    limit_c: float | None = None


def against_time(scene: TrendScene, name: str) -> Plot | None:
    hours, point = scene.hours, scene.points.get(name, np.nan)
    hourly, hourly_expected = hours.of(name), hours.of(expected_name(name))
    if not (np.isfinite(hourly).any() or np.isfinite(point)):
        return None
    step_s = HOUR_S * next(
        (h for h in _STEPS_H if scene.end_s - scene.start_s <= h * HOUR_S * _MOST_STEPS), 168
    )
    starts_s = np.arange(scene.start_s // step_s * step_s, scene.end_s, step_s)
    places = ((hours.times_s - starts_s[0]) // step_s).astype(int)
    lows, means, highs = _summarise(places, hourly, len(starts_s))
    expected = _summarise(places, hourly_expected, len(starts_s))[1]
    margin, limit = _margin(hours, hourly, hourly_expected), _limit(scene, name)
    up = round_axis(lows, highs, expected - margin, expected + margin, expected, point, limit)
    if name == SCORE:
        up = round_axis(0, up.high)
    plot = make_plot(words_of(name, scene.sources), _time_axis(scene), up)

    xs = starts_s + step_s / 2
    plot.band("band", "usual scatter", *_joined(xs, expected - margin, expected + margin))
    if step_s > HOUR_S:
        plot.band("range", "hourly range", *_joined(xs, lows, highs))
    plot.line("expected", "expected", *_joined(xs, expected))
    plot.line("limit", f"limit {number(limit)}", [scene.start_s, scene.end_s], [limit, limit])
    plot.line("measured", "measured", *_joined(xs, means))
    plot.dots("point", f"{scene.points_key} {number(point)}", [scene.points_s], [point])
    if scene.onset and (name == SCORE or name.count("/") > 1):
        plot.mark("onset", "Onset", scene.onset.timestamp())
        plot.note = _rate(scene, name, plot.unit)
    for alarm in sorted(scene.alarms, key=lambda one: -list(Severity).index(one.severity)):
        plot.mark(alarm.severity, meaning_of(alarm.condition).words, alarm.raised.timestamp())
    highest = {"highest hour": highs} if step_s > HOUR_S else {}
    plot.read_out(xs, "time", {"measured": means, "expected": expected, **highest})
    return plot


def against_load(scene: TrendScene, name: str) -> Plot | None:
    """A fault shows as hours that leave the curve which the earlier ones trace."""
    hours = scene.hours
    known = np.flatnonzero(np.isfinite(hours.of(LOAD) + hours.of(name)))
    if not len(known):
        return None
    loads, values = 100 * hours.of(LOAD), hours.of(name)
    across, expected = round_axis(loads[known]), hours.of(expected_name(name))
    across = Axis(across.low, across.high, [(at, f"{text}% load") for at, text in across.marks])
    width = (across.high - across.low) / _LOAD_BINS
    xs = across.low + width * (np.arange(_LOAD_BINS) + 0.5)
    places = ((loads[known] - across.low) // width).astype(int).clip(0, _LOAD_BINS - 1)
    since_s = scene.onset.timestamp() if scene.onset else scene.end_s - DAY_S
    is_late = hours.times_s[known] + HOUR_S > since_s
    late = "since the onset" if scene.onset else "last 24 h"

    plot = make_plot(words_of(name, scene.sources), across, round_axis(values, expected))
    usual = _summarise(places, expected[known], _LOAD_BINS)[1]
    plot.line("expected", "expected", xs[np.isfinite(usual)], usual[np.isfinite(usual)])
    read = {"expected": usual}
    for style, key, chosen in (("earlier", "earlier hours", ~is_late), ("late", late, is_late)):
        drawn = known[chosen][:: 1 + int(chosen.sum()) // _MOST_DOTS]
        plot.dots(style, key, loads[drawn], values[drawn])
        read[key] = _summarise(places[chosen], values[known][chosen], _LOAD_BINS)[1]
    plot.read_out(xs, "% load", read)
    return plot


def _summarise(places: np.ndarray, values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Return the least, the mean and the greatest of the values at each place, or NaN."""
    kept = np.isfinite(values) & (places >= 0) & (places < count)
    places, values = places[kept], values[kept]
    counts = np.bincount(places, minlength=count)
    empty = np.where(counts, 0, np.nan)
    lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lows, places, values)
    np.maximum.at(highs, places, values)
    return lows + empty, np.bincount(places, values, count) / (counts + empty), highs + empty


def _joined(xs: Floats, *columns: Floats) -> list[Floats]:
    """Drop the gaps that are only the asset's cadence, so that the line breaks at outages alone."""
    known = np.flatnonzero(np.isfinite(columns[0]))
    if len(known) < 2:
        return [xs, *columns]
    gaps = np.diff(known)
    kept = np.union1d(known, known[:-1][gaps > 2.5 * np.median(gaps)] + 1)
    return [one[kept] for one in (xs, *columns)]


def _margin(hours: Hours, measured: Floats, expected: Floats) -> float:
    """Return the band's half width, from the hours in which the baseline saw nothing abnormal."""
    residuals = measured - expected
    calm = residuals[np.isfinite(residuals) & ~(hours.of(SCORE) >= 1)]
    if len(calm) < _FEWEST_HOURS:
        return np.nan
    return _BAND_DEVIATIONS * float(robust_scatter(calm - np.median(calm)))


def _limit(scene: TrendScene, name: str) -> float:
    if scene.limit_c is not None and (name == TEMPERATURE or name.startswith(MEASURED)):
        return scene.limit_c
    return 1.0 if name == SCORE else np.nan


def _rate(scene: TrendScene, name: str, unit: str) -> str:
    """Fit a line to the hours since the onset, less what load explains."""
    hours, onset = scene.hours, scene.onset or datetime.now(UTC)
    expected = hours.of(expected_name(name))
    values = hours.of(name) - (expected if np.isfinite(expected).any() else 0)
    since = np.isfinite(values) & (hours.times_s >= onset.timestamp())
    began = f"Onset {onset.astimezone(UTC):%d %b %H:%M}"
    if since.sum() < _FEWEST_HOURS:
        return f"{began}; too recent for a rate."
    slope = np.polyfit((hours.times_s[since] - scene.end_s) / DAY_S, values[since], 1)[0]
    amount = f"{'+' * bool(slope > 0)}{number(float(f'{slope:.2g}'))} {unit}".rstrip()
    return f"{began}; {amount} a day since."


def _time_axis(scene: TrendScene) -> Axis:
    days = (scene.end_s - scene.start_s) / DAY_S
    step_s = DAY_S * max(0.5, round(days / 4) if days > 2.5 else 0)
    form = "%b %Y" if days > 180 else "%d %b" if days > 2.5 else "%d %b %Hh"
    times_s = np.arange(-(-scene.start_s // step_s) * step_s, scene.end_s, step_s).tolist()
    marks = [(at, datetime.fromtimestamp(at, UTC).strftime(form)) for at in times_s]
    return Axis(scene.start_s, scene.end_s, marks)
