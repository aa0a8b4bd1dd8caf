"""The life cycle of an incident, after ISA-18.2. Each step returns the events that it causes."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Action, Alarm, Command, Event, Evidence
from coilwatch.schema.conditions import Category, meaning_of
from coilwatch_alerting.rules.debounce import RECURS_WITHIN_S

LONGEST_SHELF = timedelta(days=30)
_DELAYED = timedelta(minutes=1)
_TEST_LASTS = timedelta(minutes=10)


@dataclass(frozen=True)
class Change:
    alarm: Alarm
    event: Event | None
    """None when the control room is not to be disturbed."""


def raise_alarm(
    alarm: Alarm | None,
    condition: str,
    incident: str,
    evidence: Evidence,
    time: datetime,
    now: datetime,
) -> list[Change]:
    """The condition is present. `incident` is the id to use if this starts a new one."""
    if alarm and (alarm.active or alarm.shelved_until):
        return [
            Change(amend(alarm, active=True, cleared=None, stale=False, evidence=evidence), None)
        ]
    if alarm and alarm.cleared and (time - alarm.cleared).total_seconds() <= RECURS_WITHIN_S:
        back = amend(alarm, active=True, acknowledged=False, cleared=None, evidence=evidence)
        return [Change(back, Event.RECURRED)]
    meaning = meaning_of(condition)
    raised = Alarm(
        incident=incident,
        condition=condition,
        category=meaning.category,
        severity=meaning.severity,
        raised=time,
        evidence=evidence,
        delayed=now - time > _DELAYED,
    )
    superseded = [close(alarm)] if alarm else []
    return [*superseded, Change(raised, Event.RAISED)]


def clear(alarm: Alarm, time: datetime) -> list[Change]:
    if not alarm.active:
        return []
    cleared = amend(alarm, active=False, cleared=time, stale=False)
    return _close_if_done(Change(cleared, None if alarm.shelved_until else Event.CLEARED))


def apply_action(alarm: Alarm, command: Command, now: datetime) -> list[Change]:
    """Acknowledge, shelve, unshelve or close. Raises BadInputError if it would change nothing."""
    match command.action:
        case Action.ACKNOWLEDGE:
            if alarm.acknowledged:
                raise BadInputError("the incident is already acknowledged")
            return _close_if_done(Change(amend(alarm, acknowledged=True), Event.ACKNOWLEDGED))
        case Action.SHELVE:
            if command.until is None or not now < command.until <= now + LONGEST_SHELF:
                raise BadInputError(f"a shelf must end within the next {LONGEST_SHELF.days} days")
            return [
                Change(amend(alarm, shelved_until=command.until.astimezone(UTC)), Event.SHELVED)
            ]
        case Action.UNSHELVE:
            if not alarm.shelved_until:
                raise BadInputError("the incident is not shelved")
            return _unshelve(alarm)
    return [close(amend(alarm, finding=command.finding))]


def set_service(alarm: Alarm, in_service: bool) -> list[Change]:
    if in_service:
        return [Change(_annunciate(amend(alarm, out_of_service=False)), Event.RETURNED_TO_SERVICE)]
    return [Change(amend(alarm, out_of_service=True), Event.REMOVED_FROM_SERVICE)]


def expire(alarm: Alarm, now: datetime) -> list[Change]:
    """End a test alarm or a shelf whose time is up."""
    if alarm.category is Category.TEST and now - alarm.raised > _TEST_LASTS:
        return [close(alarm)]
    if alarm.shelved_until and alarm.shelved_until <= now:
        return _unshelve(alarm)
    return []


def amend(alarm: Alarm, **fields: object) -> Alarm:
    return alarm.model_copy(update=fields)


def _unshelve(alarm: Alarm) -> list[Change]:
    return _close_if_done(Change(_annunciate(amend(alarm, shelved_until=None)), Event.UNSHELVED))


def _annunciate(alarm: Alarm) -> Alarm:
    """A condition that is still present after being hidden must be acknowledged again."""
    return amend(alarm, acknowledged=alarm.acknowledged and not alarm.active)


def _close_if_done(change: Change) -> list[Change]:
    """Close what needs nothing more. A transformer's incident waits for the crew's finding."""
    alarm = change.alarm
    is_over = meaning_of(alarm.condition).latched or (
        alarm.category is Category.MONITORING and not alarm.active
    )
    if is_over and alarm.acknowledged and not alarm.shelved_until:
        return [change, close(alarm)]
    return [change]


def close(alarm: Alarm) -> Change:
    return Change(amend(alarm, closed=True, active=False), Event.CLOSED)
