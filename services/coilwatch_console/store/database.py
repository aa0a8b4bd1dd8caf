"""The console's SQLite file: what it has read of the topics, and how far it has read.

It is a cache. A file that is damaged, or of another version, is started afresh from the topics.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Record
from coilwatch_console.store import alarm_log, trend_table, window_table

KEPT_FOR = timedelta(milliseconds=topics.TRENDS.retention_ms or 0)

_FILE = "console.sqlite"
_VERSION = 1
# Large pages hold a whole hourly record, and the exclusive lock keeps a second console out.
_SETTINGS = """
PRAGMA page_size = 16384;
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -16000;
PRAGMA journal_size_limit = 33554432;
"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE positions (topic, partition, offset, appended_ns, PRIMARY KEY (topic, partition));
CREATE TABLE conditions (asset PRIMARY KEY, json);
CREATE TABLE sessions (digest PRIMARY KEY, json);
{alarm_log.SCHEMA}{trend_table.SCHEMA}{window_table.SCHEMA}
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_TABLES_OF = {
    topics.CONDITION: ("conditions",),
    topics.SNAPSHOTS: ("snapshots",),
    topics.ALERTS: ("alerts", "incidents"),
    topics.COMMANDS: ("commands", "corrections"),
    topics.TRENDS: ("trends",),
    topics.EVIDENCE: ("evidence", "healthy"),
}
STORED_TOPICS = tuple(_TABLES_OF)

log = logging.getLogger(__name__)


class LastRead(NamedTuple):
    """The last record of a partition that the file holds."""

    offset: int
    appended_ns: int


class Database:
    def __init__(self, folder: Path | None = None) -> None:
        """With no folder, SQLite uses a nameless file in TMPDIR that ends with the process."""
        self.connection = _open_in(folder) if folder else _open("")
        self.alarms = alarm_log.AlarmLog(self.connection)
        self.trends = trend_table.TrendTable(self.connection)
        self.windows = window_table.WindowTable(self.connection)

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def storing(self, records: Iterable[Record]) -> Iterator[None]:
        """Write what the block adds, and the position after the records, as one change."""
        last = {(r.topic.name, r.partition): (r.offset, r.appended_ns) for r in records}
        self.connection.execute("BEGIN")
        try:
            with self.connection:
                yield
                rows = ((*place, *read) for place, read in last.items())
                self.connection.executemany("REPLACE INTO positions VALUES (?, ?, ?, ?)", rows)
        except BaseException:
            self.trends.forget_headings()
            raise

    def positions(self, topic: topics.Topic) -> dict[int, LastRead]:
        query = "SELECT partition, offset, appended_ns FROM positions WHERE topic = ?"
        return {n: LastRead(*read) for n, *read in self.connection.execute(query, (topic.name,))}

    def forget_topic(self, topic: topics.Topic) -> None:
        """Drop all that came from a topic, so that it is read from its start."""
        with self.storing([]):
            self.connection.execute("DELETE FROM positions WHERE topic = ?", (topic.name,))
            for table in _TABLES_OF[topic]:
                self.connection.execute(f"DELETE FROM {table}")

    def set_condition(self, asset: str, value: bytes) -> None:
        """An empty value removes the asset."""
        if value:
            self.connection.execute("REPLACE INTO conditions VALUES (?, ?)", (asset, value))
        else:
            self.connection.execute("DELETE FROM conditions WHERE asset = ?", (asset,))

    def conditions(self) -> Iterator[bytes]:
        return (value for (value,) in self.connection.execute("SELECT json FROM conditions"))

    def forget_old(self, now: datetime) -> Iterator[None]:
        """Delete what the topics no longer hold either. Yield between assets, to let pages by."""
        before_s = (now - KEPT_FOR).timestamp()
        for topic, tables in _TABLES_OF.items():
            for table in () if topic.compacted else tables:
                asset, following = "", f"SELECT min(asset) FROM {table} WHERE asset > ?"
                while asset := self.connection.execute(following, (asset,)).fetchone()[0]:
                    old = f"DELETE FROM {table} WHERE asset = ? AND time < ?"
                    self.connection.execute(old, (asset, before_s))
                    yield


def _open_in(folder: Path) -> sqlite3.Connection:
    path = folder / _FILE
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            return _open(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            log.warning("%s is read afresh from the topics: %s", path, error)
            for part in folder.glob(f"{_FILE}*"):
                part.unlink()
            return _open(path)
    except (OSError, sqlite3.OperationalError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise UnavailableError(
                f"another console is using {folder}. Give each its own --history."
            ) from error
        raise BadInputError(
            f"the console cannot keep its history in {folder}: {error}. Name a writable --history."
        ) from error


def _open(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, timeout=1, check_same_thread=False)
    try:
        connection.executescript(_SETTINGS)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            connection.executescript(_SCHEMA)
        elif version != _VERSION:
            raise sqlite3.DatabaseError(f"it is of version {version}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
