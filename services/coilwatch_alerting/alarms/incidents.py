"""An asset's incidents, one for each condition, and the numbered events that they send."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Alarm, Alert, Command
from coilwatch.schema.conditions import meaning_of
from coilwatch.signals.captures import stable_id
from coilwatch_alerting.alarms.lifecycle import Change


@dataclass(frozen=True)
class Cause:
    """What made an incident change."""

    asset: str
    basis: str
    """The id of the window, reading or command. Ids derive from it, so a repeat gives the same."""
    time: datetime
    command: Command | None = None

    def incident_id(self, condition: str) -> str:
        return stable_id(self.asset, condition, self.basis)


class Incidents(BaseModel):
    alarms: dict[str, Alarm] = Field(default_factory=dict)
    """By condition. A closed one is dropped."""
    sequence: int = 0

    @property
    def transformer_in_alarm(self) -> bool:
        return any(a.active and meaning_of(a.condition).is_alarm for a in self.alarms.values())

    @property
    def on_watch_list(self) -> bool:
        return any(alarm.active and alarm.is_advisory for alarm in self.alarms.values())

    def active(self, condition: str) -> Alarm | None:
        alarm = self.alarms.get(condition)
        return alarm if alarm and alarm.active else None

    def find(self, incident: str | None) -> Alarm:
        for alarm in self.alarms.values():
            if alarm.incident == incident:
                return alarm
        raise BadInputError(f"incident {incident} is closed, or is not this asset's")

    def record(self, changes: Iterable[Change], cause: Cause) -> list[Alert]:
        alerts = []
        for change in changes:
            alarm = change.alarm
            self.alarms[alarm.condition] = alarm
            if alarm.closed:
                del self.alarms[alarm.condition]
            if change.event is None:
                continue
            self.sequence += 1
            alert = Alert(
                **dict(alarm),
                id=stable_id(alarm.incident, change.event, cause.basis),
                asset=cause.asset,
                sequence=self.sequence,
                event=change.event,
                time=cause.time,
                by=cause.command.by if cause.command else None,
                note=cause.command.note if cause.command else None,
            )
            alerts.append(alert)
        return alerts
