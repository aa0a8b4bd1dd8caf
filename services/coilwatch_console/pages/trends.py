"""An asset's hourly history, as charts and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from math import isnan

import numpy as np

from coilwatch.files.sheet import as_text
from coilwatch.schema import trends
from coilwatch.schema.thermal_status import AGEING_RATE, EXPECTED, MEASURED
from coilwatch_console.pages.charts import (
    LEFT,
    RIGHT,
    Chart,
    Floats,
    Stroke,
    Tick,
    across,
    trace,
    upward,
)
from coilwatch_console.pages.wording import series_words
from coilwatch_console.store.database import KEPT_FOR, Hours

SPANS_DAYS = {"2 days": 2, "7 days": 7, "30 days": 30, "13 months": KEPT_FOR.days}
DAY_S = 86_400

_SHOWN = 9
_USUAL_ENDINGS = ("/2f", "/asymmetry", "/peak")
_USUAL_KINDS = ("vibration/", "flux/", "ultrasound/")


@dataclass(frozen=True)
class Series:
    name: str
    chart: Chart
    latest: float | None
    has_expected: bool


def choose_series(names: tuple[str, ...], wanted: Iterable[str]) -> list[str]:
    """Choose the score and the load, then those wanted, one for each kind of source, and heat."""
    usual = [
        next((name for name in names if name.startswith(kind) and name.endswith(ending)), "")
        for kind, ending in zip(_USUAL_KINDS, _USUAL_ENDINGS, strict=True)
    ]
    windings = sorted(name for name in names if name.startswith(MEASURED))
    heat = [*windings[:3], AGEING_RATE] if windings else [trends.TEMPERATURE]
    ordered = dict.fromkeys([trends.SCORE, trends.LOAD, *wanted, *usual, *heat])
    return [name for name in ordered if name in names][:_SHOWN]


def draw_trends(
    hours: Hours, names: Iterable[str], latest: Mapping[str, float], days: int, now: datetime
) -> list[Series]:
    """Draw the hourly means, and a dot for the latest value: its hour is not yet on record."""
    now_s = now.timestamp()
    x = across(now_s - days * DAY_S, now_s)
    x_ticks = x.ticks(_dates(now_s, days))
    drawn = []
    for name in names:
        means, value = hours.means[:, hours.names.index(name)], latest.get(name)
        known = np.isfinite(means)
        xs, is_score = x(hours.times_s[known] + 1800), name == trends.SCORE
        extra = [0.0, 1.0] * is_score + ([] if value is None else [value])
        if not (known.any() or extra):
            continue
        expected = _expected(hours, name)
        modelled = np.isfinite(expected)
        y, y_ticks = upward([*means[known], *expected[modelled], *extra])
        gap = 2.5 * float(np.median(np.diff(xs))) if len(xs) > 1 else 0.0
        strokes = [Stroke("limit", f"M{LEFT},{y(1):g}H{RIGHT}")] * is_score
        if modelled.any():
            path = trace(x(hours.times_s[modelled] + 1800), y(expected[modelled]), gap)
            strokes.append(Stroke("model", path))
        strokes.append(Stroke("line", trace(xs, y(means[known]), gap)))
        if value is not None:
            strokes.append(Stroke("dot", f"M{RIGHT},{y(value):g}h0"))
        drawn.append(Series(name, Chart(x_ticks, y_ticks, strokes), value, bool(modelled.any())))
    return drawn


def _expected(hours: Hours, name: str) -> Floats:
    """Return what the thermal model expected of a winding's series, and NaN for any other."""
    twin = EXPECTED + name.removeprefix(MEASURED)
    if name.startswith(MEASURED) and twin in hours.names:
        return hours.means[:, hours.names.index(twin)]
    return np.full(len(hours.times_s), np.nan)


def csv_lines(asset: str, hours: Hours) -> Iterator[str]:
    """Yield a heading, then a row for each hour with a column for each series."""
    units = (series_words(name)[1] for name in hours.names)
    titles = (
        f"{n} [{u}]" if "/" in n and u else n for n, u in zip(hours.names, units, strict=True)
    )
    yield _texts(["asset", "hour_utc", *titles]) + "\n"
    named = _texts([asset])
    for time_s, means in zip(hours.times_s.tolist(), hours.means, strict=True):
        cells = ("" if isnan(mean) else f"{mean:.6g}" for mean in means.tolist())
        hour = f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}"
        yield ",".join([named, hour, *cells]) + "\n"


def _texts(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(map(as_text, cells))
    return line.getvalue()


def _dates(now_s: float, days: int) -> list[Tick]:
    step = max(1, round(days / 4))
    today = int(now_s // DAY_S)
    midnights = (day * DAY_S for day in range(today - days + 1, today + 1) if day % step == 0)
    form = "%b %Y" if days > 180 else "%d %b"
    return [(time_s, datetime.fromtimestamp(time_s, UTC).strftime(form)) for time_s in midnights]
