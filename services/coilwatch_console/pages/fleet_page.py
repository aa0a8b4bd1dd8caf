"""The fleet's page: the faults that need action, the monitoring's troubles, and every unit."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from operator import attrgetter, countOf

from coilwatch.schema.alarms import SYSTEM_ASSET
from coilwatch_console.pages.fleet_choice import SORTS, STATES, FleetChoice, sites_of
from coilwatch_console.pages.monitoring_groups import group_by_cause
from coilwatch_console.pages.paging import slice_of
from coilwatch_console.pages.visit import Visit, frame
from coilwatch_console.store.fleet_row import FleetRow, RankedFault
from coilwatch_console.store.heartbeats import PipelineHealth
from coilwatch_console.store.like_units import LikeUnits
from coilwatch_console.store.read_model import ReadModel

_ROWS, _CARDS = 50, 5

_Test = Callable[[FleetRow], object]


def fleet_page(view: ReadModel, visit: Visit, choice: FleetChoice) -> str:
    pipeline = view.heartbeats.health(visit.now)
    tests, scope = _state_tests(pipeline, view.like_units), choice.in_scope(view.rows.values())
    units = list(filter(attrgetter("is_transformer"), scope))
    rows = list(filter(tests[choice.state], units)) if choice.state else units
    rows = sorted(rows, key=attrgetter("name_order"))
    # Alarms stand for weeks once acknowledged, and must not keep a new one off the first page.
    faults = sorted(sorted(_pressing(rows), key=attrgetter("rank")), key=attrgetter("is_seen"))
    ordered = _by_column(rows, choice.sort) if choice.sort else _by_need(rows, pipeline, view)
    everywhere = len(_pressing(view.rows.values())) if choice.is_narrowed else 0
    return frame(
        "fleet",
        view,
        visit,
        choice=choice,
        states=STATES,
        sites=sites_of(view.rows.values()),
        total=len(units),
        is_empty=not any(row.is_transformer for row in view.rows.values()),
        counts=_count(units, pipeline),
        faults=slice_of(faults, choice.faults_page, _CARDS),
        faults_elsewhere=max(0, everywhere - len(faults)),
        groups=group_by_cause(scope),
        rows=slice_of(ordered, choice.page, _ROWS),
        like_units=view.like_units,
        conditions=view.conditions,
        system=SYSTEM_ASSET,
    )


def _pressing(rows: Iterable[FleetRow]) -> list[RankedFault]:
    return list(chain.from_iterable(map(attrgetter("pressing"), rows)))


def _count(units: list[FleetRow], pipeline: PipelineHealth) -> dict[str, int]:
    """Count the states that head the page. `_state_tests` finds their rows."""
    healths = Counter(map(attrgetter("health"), units))
    normal = healths["normal"]
    if normal and pipeline.impaired:
        normal = sum(row.status(pipeline) == "normal" for row in units)
    return {
        "alarm": healths["alarm"],
        "unacknowledged": len(units) - countOf(map(attrgetter("unacknowledged"), units), ()),
        "shelved": sum(map(attrgetter("has_shelved"), units)),
        "watch_list": sum(map(attrgetter("watch_list"), units)),
        "unsure": healths["unknown"] + healths["normal"] - normal,
        "out_of_service": healths["out_of_service"],
        "normal": normal,
    }


def _by_need(rows: list[FleetRow], pipeline: PipelineHealth, view: ReadModel) -> list[FleetRow]:
    """Order rows by their need of attention. Those of equal need keep their order."""
    tiers: list[list[FleetRow]] = [[], [], [], [], []]
    for row in rows:
        if row.health == "out_of_service":
            tier = 4
        elif row.rank:
            tier = 0
        elif (row.score or 0) >= 1 or row.asset in view.like_units.odd:
            tier = 1
        else:
            tier = 2 if row.others or row.status(pipeline) != "normal" else 3
        tiers[tier].append(row)
    tiers[0].sort(key=attrgetter("rank"))
    return [row for tier in tiers for row in tier]


def _by_column(rows: list[FleetRow], sort: str) -> list[FleetRow]:
    value_of = SORTS[sort.removeprefix("-")]
    valued = [row for row in rows if value_of(row) is not None]
    valued.sort(key=value_of, reverse=sort.startswith("-"))
    return valued + [row for row in rows if value_of(row) is None]


def _state_tests(pipeline: PipelineHealth, like_units: LikeUnits) -> dict[str, _Test]:
    return {
        "alarm": lambda row: row.health == "alarm",
        "unacknowledged": attrgetter("unacknowledged"),
        "watch_list": attrgetter("watch_list"),
        "unsure": lambda row: row.status(pipeline) in ("unknown", "not_watched"),
        "out_of_service": lambda row: row.health == "out_of_service",
        "normal": lambda row: row.health == "normal" and row.is_watched(pipeline),
        "shelved": attrgetter("has_shelved"),
        "awaiting_finding": lambda row: any(not fault.lead.active for fault in row.faults),
        "unlike": lambda row: row.asset in like_units.odd,
        "monitoring": attrgetter("others"),
    }
