"""The fleet's alerts, the incidents that they make up, and operators' commands."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from coilwatch.schema.alarms import Action, Alert, Command

# `time` is that of the latest event, by which a row ages. An incident points to that event.
SCHEMA = """
CREATE TABLE alerts (
    asset, id, time, partition, offset, incident, condition, category, severity, event, json,
    PRIMARY KEY (asset, id)
);
CREATE INDEX alerts_by_offset ON alerts (partition, offset);
CREATE INDEX alerts_by_time ON alerts (time, id);
CREATE INDEX alerts_by_asset ON alerts (asset, time);
CREATE TABLE incidents (
    asset, incident, time, raised, category, severity, finding, id, PRIMARY KEY (asset, incident)
);
CREATE INDEX incidents_by_time ON incidents (raised, asset, category, severity);
CREATE INDEX findings ON incidents (finding) WHERE finding IS NOT NULL;
CREATE TABLE commands (asset, id, time, json, PRIMARY KEY (asset, id));
CREATE TABLE corrections (asset, incident, time, finding, PRIMARY KEY (asset, incident));
"""


@dataclass(frozen=True)
class AlertQuery:
    """Which alerts are wanted. A field that is None allows any."""

    asset: str | None = None
    incident: str | None = None
    condition: str | None = None
    category: str | None = None
    severity: str | None = None
    event: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Not included."""
    before: tuple[datetime, str] | None = None
    """The time and id of the last alert of the page before."""


@dataclass(frozen=True)
class IncidentQuery:
    """Which incidents are wanted, by when they were raised. A field that is None allows any."""

    assets: Collection[str] | None = None
    category: str | None = None
    severity: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Not included."""


class AlarmLog:
    """A closed incident is returned with its finding as last corrected."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def add_alert(self, alert: Alert, partition: int, offset: int) -> None:
        time_s, kind = alert.time.timestamp(), (alert.category, alert.severity)
        where = alert.asset, alert.id, time_s, partition, offset, alert.incident, alert.condition
        row = *where, *kind, alert.event, alert.to_bytes()
        if self._db.execute(f"INSERT OR IGNORE INTO alerts VALUES ({_marks(row)})", row).rowcount:
            times_s = time_s, alert.raised.timestamp()
            latest = alert.asset, alert.incident, *times_s, *kind, alert.finding, alert.id
            self._db.execute(f"REPLACE INTO incidents VALUES ({_marks(latest)})", latest)

    def add_command(self, command: Command, time: datetime) -> None:
        row = command.asset, command.id, time.timestamp(), command.to_bytes()
        is_new = self._db.execute(
            "INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?)", row
        ).rowcount
        if is_new and command.action is Action.CORRECT_FINDING:
            correction = command.asset, command.incident, time.timestamp(), command.finding
            self._db.execute("REPLACE INTO corrections VALUES (?, ?, ?, ?)", correction)

    def alerts(self, query: AlertQuery, most: int, as_sent: bool = False) -> list[Alert]:
        """Return the latest, newest first by time and id."""
        equal = ("asset", "incident", "condition", "category", "severity", "event")
        clauses = {f"{name} = ?": getattr(query, name) for name in equal}
        clauses |= {"time >= ?": _seconds(query.since), "time < ?": _seconds(query.until)}
        where, values = _where(clauses)
        if query.before:
            where += " AND (time, id) < (?, ?)"
            values += [query.before[0].timestamp(), query.before[1]]
        sql = f"SELECT json FROM alerts WHERE {where} ORDER BY time DESC, id DESC LIMIT ?"
        found = [Alert.from_bytes(text) for (text,) in self._db.execute(sql, [*values, most])]
        return found if as_sent else list(map(self._corrected, found))

    def alerts_after(self, offsets: Sequence[int], most: int) -> list[tuple[int, int, Alert]]:
        """Return each alert past its partition's offset, with both, in the order of arrival."""
        sql = (
            "SELECT rowid, partition, offset, json FROM alerts "
            "WHERE partition = ? AND offset > ? ORDER BY offset LIMIT ?"
        )
        rows = [
            row for place in enumerate(offsets) for row in self._db.execute(sql, (*place, most))
        ]
        return [(n, offset, Alert.from_bytes(text)) for _, n, offset, text in sorted(rows)[:most]]

    def alert_ends(self, partitions: int) -> list[int]:
        """Return the offset of each partition's last alert, or -1."""
        sql = "SELECT coalesce(max(offset), -1) FROM alerts WHERE partition = ?"
        return [self._db.execute(sql, (n,)).fetchone()[0] for n in range(partitions)]

    def incidents(self, query: IncidentQuery, most: int, skip: int = 0) -> list[Alert]:
        """Return each incident's latest alert. The one raised last comes first."""
        assets = None if query.assets is None else json.dumps(list(query.assets))
        where, values = _where(
            {
                "asset IN (SELECT value FROM json_each(?))": assets,
                "category = ?": query.category,
                "severity = ?": query.severity,
                "raised >= ?": _seconds(query.since),
                "raised < ?": _seconds(query.until),
            }
        )
        sql = f"SELECT asset, id FROM incidents WHERE {where} ORDER BY raised DESC, asset DESC"
        return self._by_id(self._db.execute(f"{sql} LIMIT ? OFFSET ?", [*values, most, skip]))

    def incident(self, asset: str, incident: str) -> Alert | None:
        sql = "SELECT asset, id FROM incidents WHERE asset = ? AND incident = ?"
        return next(iter(self._by_id(self._db.execute(sql, (asset, incident)))), None)

    def commands(self, asset: str, most: int) -> list[tuple[datetime, Command]]:
        sql = "SELECT time, json FROM commands WHERE asset = ? ORDER BY time DESC LIMIT ?"
        rows = self._db.execute(sql, (asset, most))
        return [(datetime.fromtimestamp(s, UTC), Command.from_bytes(text)) for s, text in rows]

    def findings(self) -> set[str]:
        """Return the findings that stand, a site's own labels among them."""
        sql = (
            "SELECT finding FROM incidents WHERE finding IS NOT NULL AND (asset, incident) NOT IN "
            "(SELECT asset, incident FROM corrections) UNION SELECT finding FROM corrections"
        )
        return {finding for (finding,) in self._db.execute(sql) if finding}

    def _by_id(self, keys: Iterable[tuple[str, str]]) -> list[Alert]:
        sql = "SELECT json FROM alerts WHERE asset = ? AND id = ?"
        texts = (text for key in list(keys) for (text,) in self._db.execute(sql, key))
        return [self._corrected(Alert.from_bytes(text)) for text in texts]

    def _corrected(self, alert: Alert) -> Alert:
        sql = "SELECT finding FROM corrections WHERE asset = ? AND incident = ? AND time >= ?"
        key = alert.asset, alert.incident, alert.time.timestamp()
        row = self._db.execute(sql, key).fetchone() if alert.closed else None
        return alert.model_copy(update={"finding": row[0]}) if row else alert


def _where(clauses: dict[str, object]) -> tuple[str, list[object]]:
    given = {clause: value for clause, value in clauses.items() if value is not None}
    return " AND ".join(["1", *given]), list(given.values())


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


def _marks(row: Sequence[object]) -> str:
    return ", ".join("?" * len(row))
