"""One asset's pages: its overview, its trends and its latest signals."""

from collections.abc import Sequence
from datetime import UTC, datetime

from coilwatch.baseline.peer_comparison import rank_phases
from coilwatch.indicator_words import words_of
from coilwatch.schema.conditions import ABNORMAL_CHANGE, DRIFT, Category
from coilwatch.schema.faults import group_faults
from coilwatch.schema.thermal_status import MEASURED
from coilwatch.schema.trends import LOAD, SCORE, TEMPERATURE, VOLTAGE, Snapshot
from coilwatch.signals.windows import Window
from coilwatch.thermal.ageing import ASSUMPTIONS
from coilwatch_console.charts.plot import Plot
from coilwatch_console.charts.trend_plots import HOUR_S, TrendScene, against_load, against_time
from coilwatch_console.pages.event_log import asset_events
from coilwatch_console.pages.trend_choice import MOST_SERIES, SPANS_DAYS, TrendChoice, usual_series
from coilwatch_console.pages.visit import Visit, frame
from coilwatch_console.pages.window_view import view_window
from coilwatch_console.store.alarm_log import IncidentQuery
from coilwatch_console.store.fleet_row import FleetRow, natural_order
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.snapshots import sources_of, window_of

_OVERVIEW_PLOTS, _OVERVIEW_EVENTS = 4, 10
_MOST_MARKERS = 20


def overview_page(view: ReadModel, visit: Visit, row: FleetRow, choice: TrendChoice) -> str:
    snapshots = view.database.windows.snapshots(row.asset)
    plots: dict[str, Plot | None] = {}
    if not visit.is_brief:
        series = usual_series(_drawable(view, visit, row, choice, snapshots), _moved(row))
        shown = TrendChoice(choice.days, tuple(series[:_OVERVIEW_PLOTS]))
        plots = _draw(view, visit, row, shown, snapshots)
    return frame(
        "asset",
        view,
        visit,
        row=row,
        others=group_faults(one.alarm for one in row.others),
        plots=list(filter(None, plots.values())),
        sources=sources_of(snapshots),
        outlier=view.like_units.outliers.get(row.asset),
        hotter=view.like_units.hotter.get(row.asset),
        phases=[
            outlier
            for snapshot, window in _distinct(snapshots)
            for outlier in rank_phases(snapshot.indicators, window.capture.sources)
        ],
        ageing_assumptions=ASSUMPTIONS,
        events=asset_events(row.condition, view.database.alarms, _OVERVIEW_EVENTS),
    )


def trends_page(view: ReadModel, visit: Visit, row: FleetRow, choice: TrendChoice) -> str:
    if visit.is_brief:
        return frame("trends", view, visit, row=row)
    snapshots = view.database.windows.snapshots(row.asset)
    names = _drawable(view, visit, row, choice, snapshots)
    own = [name for name in choice.series if name in names]
    series = own or usual_series(names, _moved(row))
    shown = choice.showing(name for name in series if not (choice.against_load and name == LOAD))
    titles = ((words_of(name).title, name) for name in names if name not in series)
    return frame(
        "trends",
        view,
        visit,
        row=row,
        choice=shown,
        is_own_choice=bool(own),
        is_full=len(shown.series) >= MOST_SERIES,
        spans=SPANS_DAYS,
        offered=sorted(titles, key=lambda pair: natural_order(pair[0])),
        plots=_draw(view, visit, row, shown, snapshots),
    )


def signals_page(view: ReadModel, visit: Visit, row: FleetRow, channel: str) -> str:
    windows = [] if visit.is_brief else view.database.windows.snapshots(row.asset)
    load_pu, wanted = row.condition.load_pu, [channel] if channel else _moved(row)
    views = [
        view_window(view.database, window, load_pu, "latest", wanted)
        for _, window in _distinct(windows)
    ]
    return frame("signals", view, visit, row=row, windows=views)


def onset_of(row: FleetRow) -> datetime | None:
    spells = (spell for status in row.condition.baselines for spell in status.changes)
    return min((s.onset for s in spells if s.condition in (ABNORMAL_CHANGE, DRIFT)), default=None)


def _draw(
    view: ReadModel, visit: Visit, row: FleetRow, choice: TrendChoice, snapshots: Sequence[Snapshot]
) -> dict[str, Plot | None]:
    start_s, now_s = choice.since_s(visit.now), visit.now.timestamp()
    raised = IncidentQuery(
        [row.asset], Category.TRANSFORMER, None, datetime.fromtimestamp(start_s, UTC)
    )
    incidents = view.database.alarms.incidents(raised, _MOST_MARKERS)
    scene = TrendScene(
        view.database.trends.hours(row.asset, start_s - HOUR_S, {*(choice.columns or ()), SCORE}),
        start_s,
        now_s,
        sources_of(snapshots),
        incidents,
        onset_of(row),
        _latest(view, visit, row, snapshots),
        now_s,
        limit_c=min(filter(None, (one.evidence.limit_c for one in row.alarms)), default=None),
    )
    draw = against_load if choice.against_load else against_time
    return {name: draw(scene, name) for name in choice.series}


def _drawable(
    view: ReadModel, visit: Visit, row: FleetRow, choice: TrendChoice, snapshots: Sequence[Snapshot]
) -> list[str]:
    """Name the series with an hour on record in the period, or with a present value."""
    names = view.database.trends.names(row.asset, choice.since_s(visit.now))
    return list(dict.fromkeys([*names, *_latest(view, visit, row, snapshots)]))


def _moved(row: FleetRow) -> list[str]:
    """Name the hottest probe of each limit that is passed, and each incident's worst indicator."""
    heated = (one.evidence.temperatures_c for one in row.alarms if one.evidence.limit_c)
    hottest = [MEASURED + max(probes, key=probes.__getitem__) for probes in heated if probes]
    worst = (one for alarm in row.alarms for one in alarm.evidence.indicators[:1])
    return hottest + [one.indicator for one in worst if abs(one.deviations) >= 3]


def _latest(
    view: ReadModel, visit: Visit, row: FleetRow, snapshots: Sequence[Snapshot]
) -> dict[str, float]:
    """Return each series' present value, unless nothing current says what it is."""
    condition = row.condition
    if not row.is_watched(view.heartbeats.health(visit.now)) or row.health == "out_of_service":
        return {}
    known = {
        SCORE: row.score,
        LOAD: condition.load_pu,
        VOLTAGE: condition.voltage_pu,
        TEMPERATURE: row.hottest_c,
    }
    latest = {name: value for name, value in known.items() if value is not None}
    latest |= {MEASURED + place: degrees for place, degrees in condition.temperatures_c.items()}
    # A snapshot may be a minute old, and the departures are those of the last vote.
    fresh = [status for status in condition.baselines if not status.stale]
    for snapshot in snapshots[: len(fresh)]:
        latest = snapshot.indicators | latest
    return latest | {one.indicator: one.value for status in fresh for one in status.departures}


def _distinct(newest_first: Sequence[Snapshot]) -> list[tuple[Snapshot, Window]]:
    """Return the latest window of each set of sensors that a newer set has not replaced."""
    found, seen = [], set[tuple[str, str]]()
    for snapshot in newest_first:
        window = window_of(snapshot)
        sensors = {(s.kind, c.sensor) for s in window.capture.sources for c in s.channels}
        if not sensors <= seen:
            found.append((snapshot, window))
        seen |= sensors
    return found
