"""Joins the incidents that one physical fault has raised, so that a person meets it once.

Each detector raises its own condition: a short is `short_middle` to a model, and `abnormal_change`
to the baseline. Nothing is hidden by joining them, and each keeps its own life cycle.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from coilwatch.schema import conditions
from coilwatch.schema.alarms import Alarm, Alert, State
from coilwatch.schema.conditions import Category, Severity

HEAT = "heat"

_LOOSENESS = "looseness"
_FAMILIES = {
    **dict.fromkeys(("short_middle", "short_lower", "axial_deformation"), "winding"),
    **dict.fromkeys(("loose_winding", "loose_bolts"), _LOOSENESS),
    **dict.fromkeys(
        (
            conditions.OVERLOAD,
            conditions.WINDING_HOT,
            conditions.WINDING_OVERHEATED,
            conditions.COOLING_DEGRADED,
            conditions.WINDING_HOTTER,
            conditions.WINDINGS_UNEVEN,
            conditions.FAST_RISE,
        ),
        HEAT,
    ),
}
UNNAMED = (conditions.ABNORMAL_CHANGE, conditions.DRIFT, conditions.HUM_CHANGE)
"""They say that the signals have changed, and not which fault changed them."""
_SEVERITIES = {severity: rank for rank, severity in enumerate(Severity)}
_STATES = {state: rank for rank, state in enumerate(State)}


@dataclass(frozen=True)
class Fault:
    alarms: tuple[Alarm, ...]
    """Its incidents, the most urgent first."""

    @property
    def lead(self) -> Alarm:
        """The incident that names the fault, and sets its severity."""
        return self.alarms[0]

    @property
    def first(self) -> Alarm:
        return min(self.alarms, key=lambda alarm: (alarm.raised, alarm.incident))

    @property
    def is_unacknowledged(self) -> bool:
        return any(map(is_unacknowledged, self.alarms))

    @property
    def asks_for_action(self) -> bool:
        return _asks_for_action(self.lead)


def family_of(condition: str) -> str:
    """Conditions of one family are what one fault looks like to different detectors."""
    return _FAMILIES.get(condition, condition)


def is_live(alarm: Alarm) -> bool:
    """Tell whether its condition is present, and no one has put it aside."""
    return alarm.state in (State.UNACKNOWLEDGED, State.ACKNOWLEDGED)


def is_unacknowledged(alarm: Alarm) -> bool:
    """Tell whether no one has seen it yet, though its condition may have gone since."""
    return not (alarm.acknowledged or alarm.shelved_until or alarm.out_of_service or alarm.closed)


def urgency(alarm: Alarm) -> tuple[bool, int, bool, int, float]:
    """Order alarms: present or unseen ones first, then by severity, unseen first, oldest first."""
    return (
        not _asks_for_action(alarm),
        _SEVERITIES[alarm.severity],
        not is_unacknowledged(alarm),
        _STATES[alarm.state],
        alarm.raised.timestamp(),
    )


def group_faults(alarms: Iterable[Alarm]) -> list[Fault]:
    """Group the incidents of one asset. The most urgent fault comes first."""
    groups: list[list[Alarm]] = []
    for alarm in sorted(alarms, key=lambda one: (one.condition in UNNAMED, urgency(one))):
        home = next((group for group in groups if _belongs(alarm, group)), None)
        if home is None:
            groups.append([alarm])
        else:
            home.append(alarm)
    faults = (Fault(tuple(sorted(group, key=_precedence))) for group in groups)
    return sorted(faults, key=lambda fault: urgency(fault.lead))


def _asks_for_action(alarm: Alarm) -> bool:
    return is_live(alarm) or is_unacknowledged(alarm)


def _precedence(alarm: Alarm) -> tuple[object, ...]:
    return *urgency(alarm)[:2], alarm.condition in UNNAMED, alarm.raised


def _belongs(alarm: Alarm, group: list[Alarm]) -> bool:
    head = group[0]
    if {alarm.category, head.category} != {Category.TRANSFORMER}:
        return False
    if any(one.condition == alarm.condition for one in group):
        return False
    if not any(_overlap(alarm, one) for one in group):
        return False
    family = family_of(head.condition)
    if alarm.condition not in UNNAMED:
        return family_of(alarm.condition) == family
    if head.condition in UNNAMED:
        return True
    if alarm.condition == conditions.HUM_CHANGE:
        return family == _LOOSENESS
    if causes := alarm.evidence.likely_causes:
        return family in map(family_of, causes)
    return family != HEAT and not head.is_advisory and alarm.condition != conditions.DRIFT


def _overlap(one: Alarm, other: Alarm) -> bool:
    return one.raised.timestamp() <= _end_s(other) and other.raised.timestamp() <= _end_s(one)


def _end_s(alarm: Alarm) -> float:
    end = alarm.cleared or (alarm.time if isinstance(alarm, Alert) and alarm.closed else None)
    return end.timestamp() if end else inf
