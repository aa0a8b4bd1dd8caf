"""Monitoring alarms by their cause: one broken link may raise one on every asset behind it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nsmallest
from itertools import chain
from operator import attrgetter

from coilwatch.schema.conditions import Severity
from coilwatch_console.store.fleet_row import FleetRow, MonitoringAlarm

_NAMED = 5


@dataclass(frozen=True)
class MonitoringGroup:
    cause: str
    """The condition."""
    severity: Severity
    count: int
    unacknowledged: int
    is_live: bool
    newest_s: float
    """When the last was raised. Acknowledging them all leaves out any that comes later."""
    sites: list[tuple[str, int]]
    """The most affected first."""
    examples: list[MonitoringAlarm]


def group_by_cause(rows: Iterable[FleetRow]) -> list[MonitoringGroup]:
    """The order depends on no count and no state, so acknowledging one moves none."""
    by_cause: defaultdict[str, list[MonitoringAlarm]] = defaultdict(list)
    for one in _alarms(rows):
        by_cause[one.cause].append(one)
    groups = [_group(cause, found) for cause, found in by_cause.items()]
    return sorted(groups, key=lambda group: (list(Severity).index(group.severity), group.cause))


def unacknowledged_of_cause(
    rows: Iterable[FleetRow], cause: str, newest_s: float
) -> list[tuple[str, str]]:
    """Return the asset and the incident of each."""
    return [
        (one.asset, one.alarm.incident)
        for one in _alarms(rows)
        if one.cause == cause and one.is_unacknowledged and one.raised_s <= newest_s
    ]


def _alarms(rows: Iterable[FleetRow]) -> Iterable[MonitoringAlarm]:
    return chain.from_iterable(map(attrgetter("others"), rows))


def _group(cause: str, found: list[MonitoringAlarm]) -> MonitoringGroup:
    return MonitoringGroup(
        cause,
        found[0].alarm.severity,
        len(found),
        sum(map(attrgetter("is_unacknowledged"), found)),
        any(one.is_live for one in found),
        max(map(attrgetter("raised_s"), found)),
        Counter(filter(None, map(attrgetter("site"), found))).most_common(_NAMED),
        nsmallest(_NAMED, found, key=attrgetter("name_order")),
    )
