"""What the fleet's page and an asset's page show. Each takes the view and `now`."""

from dataclasses import dataclass
from datetime import datetime

from coilwatch.baseline.peer_comparison import Outlier
from coilwatch.features.condition_indicators import measure
from coilwatch.schema.alarms import SYSTEM_ASSET, AssetCondition, State, is_system_asset
from coilwatch.schema.conditions import Category
from coilwatch.schema.thermal_status import MEASURED
from coilwatch.schema.trends import LOAD, SCORE, TEMPERATURE, VOLTAGE
from coilwatch.thermal.ageing import ASSUMPTIONS
from coilwatch_console.pages import ranking, trends
from coilwatch_console.pages.history import history_of
from coilwatch_console.pages.like_units import hotter_than_like_units
from coilwatch_console.pages.ranking import FleetRow
from coilwatch_console.pages.rendering import render
from coilwatch_console.pages.window_plots import Signals, draw_snapshots, draw_window
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web import actions

_MOST_ROWS = 200
"""Beyond them the fleet's table goes on only for units with alarms."""
_ODDEST = 5
_MOVED_DEVIATIONS = 3


@dataclass(frozen=True)
class Visit:
    now: datetime
    user: str | None
    """Who has signed in. None where the operator types a name."""
    simulated: bool = False


@dataclass(frozen=True)
class Focus:
    """What an operator has chosen to see of an asset."""

    days: int = 7
    series: str = ""
    incident: str = ""
    """Show the window behind this incident, in place of the latest."""


def fleet_page(view: ReadModel, visit: Visit, search: str) -> str:
    conditions, pipeline = view.conditions.values(), view.heartbeats.health(visit.now)
    outliers = ranking.rank_like_units(conditions, view.indicators)
    fleet = ranking.rank_fleet(conditions, pipeline, outliers)
    found = [row for row in fleet if search.casefold() in _searched(row.condition)]
    rows = [row for place, row in enumerate(found) if place < _MOST_ROWS or row.alarms]
    statuses = [row.status for row in fleet]
    return _render(
        "fleet",
        view,
        visit,
        rows=rows,
        left_out=len(found) - len(rows),
        search=search,
        statuses=statuses,
        commissioning=sum(row.commissioning is not None for row in fleet),
        watch_list=sum(row.condition.watch_list for row in fleet),
        unlike=hotter_than_like_units(conditions),
        others=ranking.other_alarms(conditions),
        oddest=list(outliers.values())[:_ODDEST],
    )


def asset_page(view: ReadModel, visit: Visit, condition: AssetCondition, focus: Focus) -> str:
    asset, design = condition.asset, condition.nameplate.design
    fellows = [other for other in view.conditions.values() if other.nameplate.design == design]
    outliers: dict[str, Outlier] = ranking.rank_like_units(fellows, view.indicators)
    row = ranking.fleet_row(condition, view.heartbeats.health(visit.now), outliers.get(asset))
    hours = view.database.hours(asset, visit.now.timestamp() - focus.days * trends.DAY_S)
    names = trends.choose_series(hours.names, [focus.series, *_moved(row)])
    latest = _latest(view, row) if row.status in ("alarm", "shelved", "normal") else {}
    return _render(
        "asset",
        view,
        visit,
        row=row,
        is_system=is_system_asset(asset),
        unlike=hotter_than_like_units(fellows).get(asset),
        ageing_assumptions=ASSUMPTIONS,
        condition=condition,
        focus=focus,
        others=[alarm for _, alarm in ranking.other_alarms([condition])],
        place=(list(outliers).index(asset) + 1, len(outliers)) if asset in outliers else None,
        spans=trends.SPANS_DAYS,
        series_names=hours.names,
        trends=trends.draw_trends(hours, names, latest, focus.days, visit.now),
        signals=_signals(view, asset, focus.incident),
        history=history_of(condition, view.database),
        shelves=actions.SHELVES_HOURS,
        findings=actions.FINDINGS,
    )


def _render(name: str, view: ReadModel, visit: Visit, **content: object) -> str:
    waiting = [
        alarm
        for condition in view.conditions.values()
        for alarm in condition.alarms
        if alarm.state is State.UNACKNOWLEDGED
        and alarm.category is Category.TRANSFORMER
        and not alarm.is_advisory
    ]
    return render(
        f"templates/{name}.html",
        visit=visit,
        now=visit.now,
        pipeline=view.heartbeats.health(visit.now),
        loading=sorted(topic.name for topic in view.loading),
        unreadable=view.unreadable,
        unacknowledged=sorted(waiting, key=ranking.urgency),
        system=SYSTEM_ASSET,
        **content,
    )


def _searched(condition: AssetCondition) -> str:
    plate = condition.nameplate
    return "\n".join([condition.asset, plate.name, plate.site, plate.design]).casefold()


def _moved(row: FleetRow) -> list[str]:
    """Name the indicators behind the alarms, the two worst of each."""
    worst = (one for alarm in row.alarms for one in alarm.evidence.indicators[:2])
    return [one.indicator for one in worst if abs(one.deviations) >= _MOVED_DEVIATIONS]


def _latest(view: ReadModel, row: FleetRow) -> dict[str, float]:
    condition = row.condition
    known = {
        SCORE: row.score,
        LOAD: condition.load_pu,
        VOLTAGE: condition.voltage_pu,
        TEMPERATURE: max(condition.temperatures_c.values(), default=None),
    }
    # A snapshot may be a minute old, and the departures are those of the last vote.
    fresh = [baseline for baseline in condition.baselines if not baseline.stale]
    moved = {one.indicator: one.value for baseline in fresh for one in baseline.departures}
    operating = {name: value for name, value in known.items() if value is not None}
    windings = {MEASURED + place: degrees for place, degrees in condition.temperatures_c.items()}
    indicators = view.indicators.get(condition.asset, {}) if fresh else {}
    return indicators | moved | operating | windings


def _signals(view: ReadModel, asset: str, incident: str) -> list[Signals]:
    if not incident:
        return draw_snapshots(view.database.snapshots(asset))
    window = view.database.evidence(asset, incident)
    return [draw_window(window, measure(window), {})] if window else []
