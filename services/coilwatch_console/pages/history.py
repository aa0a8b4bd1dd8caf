"""An asset's history: what happened, and who did what, and when."""

from dataclasses import dataclass
from datetime import UTC, datetime

from coilwatch.schema.alarms import Action, Alert, AssetCondition, Event
from coilwatch_console.pages.wording import clock, condition_words
from coilwatch_console.store.database import Database

MOST_ENTRIES = 200

_ORDERS = {
    Action.RELEARN: "Ordered the baseline relearnt",
    Action.REMOVE_FROM_SERVICE: "Ordered out of service",
    Action.RETURN_TO_SERVICE: "Ordered back into service",
    Action.REMOVE_ASSET: "Ordered the asset removed",
    Action.TEST: "Ordered a test alarm",
}


@dataclass(frozen=True)
class HistoryEntry:
    time: datetime
    what: str
    by: str | None
    note: str | None
    incident: str | None = None
    """Set if a window behind it may be shown."""
    refused: bool = False


def history_of(condition: AssetCondition, database: Database) -> list[HistoryEntry]:
    """Return the latest entries, newest first."""
    entries = [_of_alert(alert) for alert in database.alerts(condition.asset, MOST_ENTRIES)]
    entries += [
        HistoryEntry(
            datetime.fromtimestamp(time_s, UTC), _ORDERS[order.action], order.by, order.note
        )
        for time_s, order in database.commands(condition.asset, MOST_ENTRIES)
    ]
    for receipt in reversed(condition.receipts):
        if receipt.refusal:
            command = receipt.command
            what = f"Refused to {command.action.replace('_', ' ')}: {receipt.refusal}"
            entries.append(HistoryEntry(receipt.time, what, command.by, command.note, refused=True))
    return sorted(entries, key=lambda entry: entry.time, reverse=True)[:MOST_ENTRIES]


def _of_alert(alert: Alert) -> HistoryEntry:
    what = f"{condition_words(alert.condition)}: {alert.event.replace('_', ' ')}"
    if alert.event is Event.SHELVED and alert.shelved_until:
        what += f" until {clock(alert.shelved_until)}"
    if alert.finding:
        what += f", with the finding {alert.finding}"
    has_window = alert.event is Event.RAISED and alert.evidence.windows
    return HistoryEntry(
        alert.time, what, alert.by, alert.note, alert.incident if has_window else None
    )
