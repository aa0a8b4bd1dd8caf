"""Decides which stored windows can be trained on, and under which label."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from coilwatch.schema.alarms import Action, Alert, Command
from coilwatch.schema.conditions import Category
from coilwatch.schema.documents import utc
from coilwatch.schema.labels import as_label
from coilwatch.schema.verdicts import BAD_DATA, NORMAL, NOT_APPLICABLE, UNKNOWN
from coilwatch.signals.windows import Window

_NO_CLASS = ("", UNKNOWN, BAD_DATA, NOT_APPLICABLE)
_NEVER = datetime.max.replace(tzinfo=UTC)


class Omission(StrEnum):
    NO_FINDING = "behind an incident that is open, or was closed with no finding"
    DISPUTED = "behind incidents whose findings disagree"
    SUSPECT = "taken as healthy, but inside or shortly before an incident"


@dataclass(frozen=True)
class _Incident:
    raised: datetime
    closed: datetime
    finding: str | None
    windows: frozenset[str]


class Labels:
    """Add every alert, then every command, and then ask for each window's label."""

    def __init__(self, margin: timedelta) -> None:
        self._margin = margin
        self._incidents: dict[str, dict[str, _Incident]] = {}

    def add(self, alert: Alert) -> None:
        if alert.category is Category.TRANSFORMER:
            self._incidents.setdefault(alert.asset, {})[alert.incident] = _Incident(
                alert.raised,
                alert.time if alert.closed else _NEVER,
                _class_of(alert.finding),
                frozenset(alert.evidence.windows),
            )

    def add_command(self, command: Command, time: datetime) -> None:
        """A correction counts for an incident that was closed by then."""
        incidents, id_ = self._incidents.get(command.asset, {}), command.incident or ""
        is_closed = id_ in incidents and incidents[id_].closed <= time
        if command.action is Action.CORRECT_FINDING and is_closed:
            incidents[id_] = replace(incidents[id_], finding=_class_of(command.finding))

    def label(self, window: Window, incident: str) -> str | Omission:
        """`incident` is the one under which the window was stored, or empty for a healthy one."""
        incidents = self._incidents.get(window.asset, {})
        # One fault can raise several incidents, which then share windows.
        behind = [
            one for id_, one in incidents.items() if id_ == incident or window.id in one.windows
        ]
        findings = {one.finding for one in behind if one.finding}
        if len(findings) > 1:
            return Omission.DISPUTED
        if not findings and (incident or behind):
            return Omission.NO_FINDING
        if findings - {NORMAL}:
            return findings.pop()
        # A fault is there before its alarm. Only a finding of `normal` lifts the suspicion.
        time = utc(window.end_ns)
        for one in incidents.values():
            if one.finding != NORMAL and one.raised - self._margin <= time <= one.closed:
                return Omission.SUSPECT
        return NORMAL


def _class_of(finding: str | None) -> str | None:
    label = as_label(finding or "")
    return None if label in _NO_CLASS else label
