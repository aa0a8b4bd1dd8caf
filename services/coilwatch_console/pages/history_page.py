"""The history of alarms across the fleet, or of one asset, a day at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import Category, Severity
from coilwatch.schema.faults import Fault, group_faults
from coilwatch_console.escaping import link
from coilwatch_console.pages.event_log import MOST_EVENTS, asset_events
from coilwatch_console.pages.fleet_choice import FleetChoice, sites_of
from coilwatch_console.pages.paging import page_number
from coilwatch_console.pages.visit import Visit, frame
from coilwatch_console.store.alarm_log import IncidentQuery
from coilwatch_console.store.read_model import ReadModel

_INCIDENTS = 60
_CATEGORIES = {
    Category.TRANSFORMER: "Transformers",
    Category.MONITORING: "Monitoring",
    Category.TEST: "Tests",
    "all": "All kinds",
}


@dataclass(frozen=True)
class HistoryChoice:
    """The fields of the page's form, as typed."""

    asset: str
    search: str
    site: str
    severity: str
    category: str
    since: str
    until: str
    page: int

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        fields = {name: query.get(name, "") for name in cls.__dataclass_fields__}
        if fields["category"] not in _CATEGORIES:
            fields["category"] = Category.TRANSFORMER
        number = page_number(fields.pop("page"))
        return cls(**fields, page=number)

    def url(self, **changes: object) -> str:
        return link("history", **asdict(self) | changes)


def history_page(view: ReadModel, visit: Visit, query: Mapping[str, str]) -> str:
    choice, log = HistoryChoice.of(query), view.database.alarms
    row = view.rows.get(choice.asset)
    if visit.is_brief:
        return frame("history", view, visit, row=row)
    found, problem = [], ""
    try:
        found = log.incidents(_query(view, choice), _INCIDENTS + 1, (choice.page - 1) * _INCIDENTS)
    except (ValueError, OverflowError):
        problem = "Give each day as year, month and day, such as 2027-01-31."
    return frame(
        "history",
        view,
        visit,
        row=row,
        choice=choice,
        problem=problem,
        sites=sites_of(view.rows.values()),
        severities=list(Severity),
        categories=_CATEGORIES,
        days=_by_day(found[:_INCIDENTS]),
        has_more=len(found) > _INCIDENTS,
        conditions=view.conditions,
        events=asset_events(row.condition, log, MOST_EVENTS) if row else [],
    )


def _query(view: ReadModel, choice: HistoryChoice) -> IncidentQuery:
    assets = [choice.asset] if choice.asset else None
    if not assets and (choice.search.strip() or choice.site):
        scope = FleetChoice(choice.search, choice.site).in_scope(view.rows.values())
        # A removed asset has no row, and is found by its whole name.
        assets = [row.asset for row in scope] + [choice.search.strip()] * (not choice.site)
    return IncidentQuery(
        assets,
        None if choice.category == "all" else choice.category,
        choice.severity or None,
        _midnight(choice.since) if choice.since else None,
        _midnight(choice.until) + timedelta(days=1) if choice.until else None,
    )


def _midnight(day: str) -> datetime:
    return datetime.combine(date.fromisoformat(day.strip()), datetime.min.time(), UTC)


def _by_day(incidents: Iterable[Alert]) -> dict[date, list[tuple[str, Fault]]]:
    by_asset: dict[tuple[str, bool], list[Alert]] = {}
    for alert in incidents:
        by_asset.setdefault((alert.asset, alert.closed), []).append(alert)
    faults = [(asset, f) for (asset, _), alerts in by_asset.items() for f in group_faults(alerts)]
    days: dict[date, list[tuple[str, Fault]]] = {}
    for asset, fault in sorted(faults, key=lambda pair: pair[1].first.raised, reverse=True):
        days.setdefault(fault.first.raised.astimezone(UTC).date(), []).append((asset, fault))
    return days
