"""What happened to an asset or to one fault, and who did what, and when."""

from dataclasses import dataclass
from datetime import datetime

from coilwatch.schema.alarms import Action, Alert, AssetCondition, Command, Event
from coilwatch.schema.faults import Fault
from coilwatch_console.findings import finding_words
from coilwatch_console.pages.wording import condition_words, minute
from coilwatch_console.store.alarm_log import AlarmLog, AlertQuery

MOST_EVENTS = 200

_COMMANDS = {
    Action.RELEARN: "Ordered the baseline relearnt",
    Action.REMOVE_FROM_SERVICE: "Ordered out of service",
    Action.RETURN_TO_SERVICE: "Ordered back into service",
    Action.REMOVE_ASSET: "Ordered the asset removed",
    Action.TEST: "Ordered a test alarm",
}


@dataclass(frozen=True)
class LoggedEvent:
    time: datetime
    what: str
    by: str | None
    note: str | None
    incident: str | None = None
    refused: bool = False


def asset_events(condition: AssetCondition, log: AlarmLog, most: int) -> list[LoggedEvent]:
    """Return the latest, newest first."""
    events = _of_alerts(log.alerts(AlertQuery(condition.asset), most, as_sent=True))
    events += [_of_command(*timed, log) for timed in log.commands(condition.asset, most)]
    for receipt in reversed(condition.receipts):
        if receipt.refusal:
            command = receipt.command
            what = f"Refused to {command.action.replace('_', ' ')}: {receipt.refusal}"
            events.append(LoggedEvent(receipt.time, what, command.by, command.note, refused=True))
    return _newest(events, most)


def fault_events(asset: str, fault: Fault, log: AlarmLog) -> list[LoggedEvent]:
    queries = (AlertQuery(asset, alarm.incident) for alarm in fault.alarms)
    events = _of_alerts([a for query in queries for a in log.alerts(query, MOST_EVENTS, True)])
    commands = log.commands(asset, MOST_EVENTS)
    own = {alarm.incident for alarm in fault.alarms}
    events += [_of_command(time, one, log) for time, one in commands if one.incident in own]
    return _newest(events, MOST_EVENTS)


def _newest(events: list[LoggedEvent], most: int) -> list[LoggedEvent]:
    return sorted(events, key=lambda event: event.time, reverse=True)[:most]


def _of_alerts(alerts: list[Alert]) -> list[LoggedEvent]:
    """Events of one moment keep the order in which they were sent."""
    return [_of_alert(one) for one in sorted(alerts, key=lambda one: one.sequence, reverse=True)]


def _of_alert(alert: Alert) -> LoggedEvent:
    what = f"{condition_words(alert.condition)}: {alert.event.replace('_', ' ')}"
    if alert.event is Event.SHELVED and alert.shelved_until:
        what += f" until {minute(alert.shelved_until)}"
    if alert.finding:
        what += f", with the finding “{finding_words(alert.finding)}”"
    return LoggedEvent(alert.time, what, alert.by, alert.note, alert.incident)


def _of_command(time: datetime, command: Command, log: AlarmLog) -> LoggedEvent:
    if command.action is not Action.CORRECT_FINDING:
        return LoggedEvent(time, _COMMANDS[command.action], command.by, command.note)
    finding = command.finding and f"corrected the finding to “{finding_words(command.finding)}”"
    corrected = log.incident(command.asset, command.incident or "")
    subject = condition_words(corrected.condition) if corrected else "An incident"
    what = f"{subject}: {finding or 'withdrew the finding'}"
    return LoggedEvent(time, what, command.by, command.note, command.incident)
