"""Monitoring alarms by their cause: one broken link may raise one on every asset behind it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nsmallest

from coilwatch.schema.alarms import Alarm
from coilwatch.schema.conditions import Severity
from coilwatch.schema.faults import is_live, is_unacknowledged
from coilwatch_console.store.fleet_row import FleetRow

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
    examples: list[tuple[FleetRow, Alarm]]


def group_by_cause(rows: Iterable[FleetRow]) -> list[MonitoringGroup]:
    """The order depends on no count and no state, so acknowledging one moves none."""
    by_cause: dict[str, list[tuple[FleetRow, Alarm]]] = {}
    for row in rows:
        for alarm in row.others:
            by_cause.setdefault(alarm.condition, []).append((row, alarm))
    groups = [_group(cause, found) for cause, found in by_cause.items()]
    return sorted(groups, key=lambda group: (list(Severity).index(group.severity), group.cause))


def unacknowledged_of_cause(
    rows: Iterable[FleetRow], cause: str, newest_s: float
) -> list[tuple[str, str]]:
    """Return the asset and the incident of each."""
    return [
        (row.asset, alarm.incident)
        for row in rows
        for alarm in row.others
        if alarm.condition == cause and is_unacknowledged(alarm)
        if alarm.raised.timestamp() <= newest_s
    ]


def _group(cause: str, found: list[tuple[FleetRow, Alarm]]) -> MonitoringGroup:
    alarms = [alarm for _, alarm in found]
    return MonitoringGroup(
        cause,
        alarms[0].severity,
        len(found),
        sum(map(is_unacknowledged, alarms)),
        any(map(is_live, alarms)),
        max(alarm.raised for alarm in alarms).timestamp(),
        Counter(row.site for row, _ in found if row.site).most_common(_NAMED),
        nsmallest(_NAMED, found, key=lambda pair: pair[0].name_order),
    )
