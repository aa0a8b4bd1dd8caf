"""A backtest as one page that prints: the conclusion, then measured against expected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coilwatch.reports.charts import BOTTOM, TOP, Chart, Floats, Stroke, across, trace, upward
from coilwatch.reports.page import render
from coilwatch.reports.recordings import for_a_reader
from coilwatch.schema import trends
from coilwatch.schema.conditions import Severity
from coilwatch.schema.documents import utc
from coilwatch.schema.thermal_status import AMBIENT, EXPECTED, HOT_SPOT, MEASURED
from coilwatch.schema.trends import Trend
from coilwatch.thermal.ageing import ASSUMPTIONS
from coilwatch.thermal.phases import find_phases
from coilwatch_cli.history import summary
from coilwatch_cli.history.backtest import Backtest, Episode

_DAY_S = 86_400
_AROUND_S = 4 * _DAY_S
_MOST_DRAWN = 12
"""Of the incidents. Later ones are listed without charts."""
_OTHERS = {
    trends.LOAD: "Load, per unit",
    AMBIENT: "Ambient, °C",
    HOT_SPOT: "Hot spot, °C",
    trends.SCORE: "Baseline's score, abnormal from 1",
}


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Chart
    has_expected: bool


class _Hours:
    """The hourly trends, as a column for each series."""

    def __init__(self, records: Sequence[Trend]) -> None:
        self.times_s, rows = np.unique([r.hour.timestamp() for r in records], return_inverse=True)
        names = {name for record in records for name in record.means}
        self.places = sorted(n.removeprefix(MEASURED) for n in names if n.startswith(MEASURED))
        self.means = {
            name: np.full(len(self.times_s), np.nan)
            for name in names
            if name in _OTHERS or name.startswith((MEASURED, EXPECTED))
        }
        for row, record in zip(rows.tolist(), records, strict=True):
            for name in record.means.keys() & self.means.keys():
                self.means[name][row] = record.means[name]


def report_page(backtest: Backtest) -> str:
    hours, status = _Hours(backtest.trends), backtest.condition.thermal
    listed = summary.listed_episodes(backtest)
    episodes = [episode for episode, _ in listed]
    first_s, last_s = (time_ns / 1e9 for time_ns in backtest.history.span_ns)
    notes = backtest.history.notes
    for example in {path.parent: path for path in backtest.history.inputs.paths}.values():
        notes = [for_a_reader(note, str(example)) for note in notes]
    severities = {episode.raised.severity for episode in episodes}
    return render(
        "backtest.html",
        "coilwatch_cli.history",
        severity=next((each for each in Severity if each in severities), ""),
        simulated=backtest.history.is_simulated,
        condition=backtest.condition,
        conclusion=summary.conclusion(backtest),
        episodes=[
            (one, ending, _around(hours, one) if n < _MOST_DRAWN else [])
            for n, (one, ending) in enumerate(listed)
        ],
        whole=list(_figures(hours, first_s - 3600, last_s, episodes)),
        figures=list(summary.thermal_figures(status)) if status else [],
        assumptions=ASSUMPTIONS,
        sensor_faults=list(summary.sensor_faults(backtest)),
        blind_spots=summary.blind_spots(backtest),
        notes=notes,
    )


def _around(hours: _Hours, episode: Episode) -> list[Figure]:
    at_s = episode.raised.time.timestamp()
    return list(_figures(hours, at_s - _AROUND_S, at_s + _AROUND_S, [episode], (trends.LOAD,)))


def _figures(
    hours: _Hours,
    first_s: float,
    last_s: float,
    episodes: list[Episode],
    others: Sequence[str] = tuple(_OTHERS),
) -> Iterator[Figure]:
    """Over a long period, each day is drawn as its highest hour: poor cooling shows under load."""
    means = hours.means
    wanted: list[tuple[str, Floats, Floats | None]] = []
    for first, _, last in find_phases(tuple(hours.places)):
        apart = means[MEASURED + last] - means[MEASURED + first]
        wanted.append((f"{last} less {first}, K", apart, None))
    for place in hours.places:
        wanted.append((f"{place}, °C", means[MEASURED + place], means.get(EXPECTED + place)))
    wanted += [(_OTHERS[name], means[name], None) for name in others if name in means]

    x = across(first_s, last_s)
    days = (last_s - first_s) / _DAY_S
    form = "%b %Y" if days > 180 else "%d %b" if days > 3 else "%d %b %H:%M"
    ticks = [
        (at, utc(int(at * 1e9)).strftime(form)) for at in np.linspace(first_s, last_s, 9)[1::2]
    ]
    marks = "".join(f"M{x(one.raised.time.timestamp()):g},{TOP}V{BOTTOM}" for one in episodes)
    step_s = 3600 if days <= 45 else _DAY_S * (1 + days // 400)
    within = (hours.times_s >= first_s) & (hours.times_s <= last_s)
    gap = float(x(first_s + 2.5 * step_s) - x(first_s))
    for title, measured, expected in wanted:
        if not len(rows := _peaks(hours.times_s, np.where(within, measured, np.nan), step_s)):
            continue
        lines = {"line": measured[rows]}
        if expected is not None and np.isfinite(expected[rows]).any():
            lines = {"line model": expected[rows], **lines}
        values = np.concatenate(list(lines.values()))
        y, y_ticks = upward(values[np.isfinite(values)])
        strokes = [Stroke("limit", marks)]
        for style, line in lines.items():
            known = np.isfinite(line)
            strokes.append(Stroke(style, trace(x(hours.times_s[rows[known]]), y(line[known]), gap)))
        yield Figure(title, Chart(x.ticks(ticks), y_ticks, strokes), len(lines) > 1)


def _peaks(times_s: Floats, values: Floats, step_s: float) -> np.ndarray:
    """Return the row of the largest value in each step."""
    known = np.flatnonzero(np.isfinite(values))
    steps = times_s[known] // step_s
    order = np.lexsort((-np.abs(values[known]), steps))
    return known[order[np.unique(steps[order], return_index=True)[1]]]
