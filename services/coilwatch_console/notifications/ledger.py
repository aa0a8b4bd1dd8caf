"""What each destination has been told, and what still waits for it, in a SQLite file."""

import sqlite3
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from pathlib import Path

from coilwatch_console.notifications.messages import Notice

STORED_AS = "notifications.sqlite"
KEPT_FOR = timedelta(days=7)
"""After an incident was queued. It is then forgotten as soon as it is closed, sent or not."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS notices (
    destination, incident, queued_s, waiting, PRIMARY KEY (destination, incident)
) WITHOUT ROWID;
"""
"""`waiting` is the notice's JSON, and NULL once it has been sent."""


class NoticeLedger:
    """Every method may raise sqlite3.Error, as on a full disk, and has then changed nothing."""

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / STORED_AS)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def load(self, destination: str) -> dict[str, Notice | None]:
        """Return by incident the notice that waits, or None if it has been sent."""
        query = "SELECT incident, waiting FROM notices WHERE destination = ?"
        rows = self._db.execute(query, (destination,))
        return {incident: Notice.from_bytes(text) if text else None for incident, text in rows}

    def queue(self, destination: str, notices: Iterable[Notice], now: datetime) -> None:
        rows = [(destination, one.incident, now.timestamp(), one.to_bytes()) for one in notices]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO notices VALUES (?, ?, ?, ?)", rows)

    def mark_sent(self, destination: str, notices: Iterable[Notice], now: datetime) -> None:
        rows = [(destination, one.incident, now.timestamp()) for one in notices]
        with self._db:
            self._db.executemany("REPLACE INTO notices VALUES (?, ?, ?, NULL)", rows)

    def forget_old(self, destination: str, open_: Collection[str], now: datetime) -> list[str]:
        """Return the incidents that were forgotten."""
        query = "SELECT incident FROM notices WHERE destination = ? AND queued_s < ?"
        rows = self._db.execute(query, (destination, (now - KEPT_FOR).timestamp()))
        old = [incident for (incident,) in rows if incident not in open_]
        with self._db:
            self._db.executemany(
                "DELETE FROM notices WHERE destination = ? AND incident = ?",
                [(destination, incident) for incident in old],
            )
        return old
