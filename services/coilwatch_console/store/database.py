"""All that is too large for memory, in a temporary SQLite file that is refilled on each start."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, Command
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.signals.windows import Window

KEPT_FOR = timedelta(milliseconds=topics.TRENDS.retention_ms or 0)

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE alerts (asset, time, id, json, PRIMARY KEY (asset, id));
CREATE TABLE commands (asset, time, id, json, PRIMARY KEY (asset, id));
CREATE TABLE evidence (asset, time, incident, record, PRIMARY KEY (asset, incident));
CREATE TABLE snapshots (asset, time, key, json, PRIMARY KEY (asset, key));
CREATE TABLE headings (id INTEGER PRIMARY KEY, names UNIQUE);
CREATE TABLE trends (asset, time, serial, heading, cells, PRIMARY KEY (asset, time, serial))
    WITHOUT ROWID;
"""


@dataclass(frozen=True, eq=False)
class Hours:
    """One asset's hourly means."""

    times_s: NDArray[np.int64]
    names: tuple[str, ...]
    means: NDArray[np.float64]
    """Shaped (hours, names), with NaN where nothing was measured."""


class Database:
    def __init__(self) -> None:
        # SQLite puts a database with no name in TMPDIR, where it never outlives the process.
        self._db = sqlite3.connect("", isolation_level=None)
        self._db.executescript(_SCHEMA)
        self._heading = lru_cache(maxsize=4096)(self._find_heading)
        self._serial = 0

    def add_alert(self, alert: Alert) -> None:
        row = alert.asset, alert.time.timestamp(), alert.id, alert.to_bytes()
        self._db.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)", row)

    def add_command(self, command: Command, time: datetime) -> None:
        row = command.asset, time.timestamp(), command.id, command.to_bytes()
        self._db.execute("INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?)", row)

    def add_evidence(self, record: bytes) -> None:
        """Keep the first window of each incident. The topic holds the rest, for export."""
        window, incident = protobuf.read_evidence_record(record)
        if incident:
            row = window.asset, window.end_ns / 1e9, incident, record
            self._db.execute("INSERT OR IGNORE INTO evidence VALUES (?, ?, ?, ?)", row)

    def add_snapshot(self, snapshot: Snapshot, key: bytes, value: bytes) -> None:
        row = snapshot.asset, snapshot.time.timestamp(), key, value
        self._db.execute("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", row)

    def remove_snapshot(self, key: bytes) -> None:
        asset = key.partition(b"\0")[0].decode(errors="replace")
        self._db.execute("DELETE FROM snapshots WHERE asset = ? AND key = ?", (asset, key))

    def add_trend(self, trend: Trend) -> None:
        names = tuple(trend.means)
        counts = [trend.counts.get(name, 1) for name in names]
        cells = np.array([list(trend.means.values()), counts], np.float32).tobytes()
        self._serial += 1
        row = trend.asset, int(trend.hour.timestamp()), self._serial, self._heading(names), cells
        self._db.execute("INSERT INTO trends VALUES (?, ?, ?, ?, ?)", row)

    def forget_old(self, asset: str, now: datetime) -> None:
        for table in ("alerts", "commands", "evidence", "trends"):
            before = asset, (now - KEPT_FOR).timestamp()
            self._db.execute(f"DELETE FROM {table} WHERE asset = ? AND time < ?", before)

    def alerts(self, asset: str, most: int) -> list[Alert]:
        """Return the latest, newest first."""
        query = "SELECT json FROM alerts WHERE asset = ? ORDER BY rowid DESC LIMIT ?"
        return [Alert.from_bytes(text) for (text,) in self._db.execute(query, (asset, most))]

    def commands(self, asset: str, most: int) -> list[tuple[float, Command]]:
        query = "SELECT time, json FROM commands WHERE asset = ? ORDER BY rowid DESC LIMIT ?"
        rows = self._db.execute(query, (asset, most))
        return [(time_s, Command.from_bytes(text)) for time_s, text in rows]

    def evidence(self, asset: str, incident: str) -> Window | None:
        query = "SELECT record FROM evidence WHERE asset = ? AND incident = ?"
        row = self._db.execute(query, (asset, incident)).fetchone()
        return protobuf.read_evidence_record(row[0])[0] if row else None

    def snapshots(self, asset: str) -> list[Snapshot]:
        """Return one for each layout of sensors, newest first."""
        query = "SELECT json FROM snapshots WHERE asset = ? ORDER BY time DESC LIMIT 16"
        return [Snapshot.from_bytes(text) for (text,) in self._db.execute(query, (asset,))]

    def trended_assets(self) -> list[str]:
        return [asset for (asset,) in self._db.execute("SELECT DISTINCT asset FROM trends")]

    def hours(self, asset: str, since_s: float = 0) -> Hours:
        """Return the hourly means. Records of one hour, which late data adds, merge by count."""
        query = "SELECT time, heading, cells FROM trends WHERE asset = ? AND time >= ?"
        by_heading: dict[int, list[tuple[int, bytes]]] = {}
        for time_s, heading, cells in self._db.execute(query, (asset, since_s)):
            by_heading.setdefault(heading, []).append((time_s, cells))
        named = {heading: self._names(heading) for heading in by_heading}
        every = dict.fromkeys(name for names in named.values() for name in names)
        column = {name: place for place, name in enumerate(every)}
        times_s = np.unique(np.array([t for rows in by_heading.values() for t, _ in rows], "i8"))
        sums, counts = np.zeros((2, len(times_s), len(column)))
        for heading, rows in by_heading.items():
            packed = np.frombuffer(b"".join(cells for _, cells in rows), np.float32)
            means, weights = packed.reshape(len(rows), 2, len(named[heading])).swapaxes(0, 1)
            hours = np.searchsorted(times_s, [time_s for time_s, _ in rows])
            places = np.ix_(hours, np.array([column[name] for name in named[heading]], int))
            np.add.at(sums, places, means.astype(float) * weights)
            np.add.at(counts, places, weights.astype(float))
        return Hours(times_s, tuple(column), sums / np.where(counts > 0, counts, np.nan))

    def _find_heading(self, names: tuple[str, ...]) -> int:
        """Number a list of names. Stored with each hour, they would be nine tenths of the file."""
        text = (json.dumps(names),)
        self._db.execute("INSERT OR IGNORE INTO headings (names) VALUES (?)", text)
        return int(self._db.execute("SELECT id FROM headings WHERE names = ?", text).fetchone()[0])

    def _names(self, heading: int) -> list[str]:
        query = "SELECT names FROM headings WHERE id = ?"
        names: list[str] = json.loads(self._db.execute(query, (heading,)).fetchone()[0])
        return names
