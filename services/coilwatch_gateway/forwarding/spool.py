"""Records on disk, in order, until Kafka has them. One SQLite file, held by one process."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.records import Output
from coilwatch.schema.topics import TOPICS

VERSION = 1

_ROW_BYTES = 64
_TOPICS = {topic.name: topic for topic in TOPICS}
_LAST_NUMBER = 2**63 - 1
_JOURNAL_BYTES = 2**20
_DELETED_AT_ONCE = 64
"""So few rows change fewer pages than the journal has room for."""
_SETTINGS = f"""
    PRAGMA locking_mode = EXCLUSIVE;  -- the lock ends with the process, however that ends
    PRAGMA synchronous = FULL;  -- every commit is flushed to the device
    PRAGMA journal_size_limit = {_JOURNAL_BYTES};
    PRAGMA secure_delete = OFF;  -- some builds would overwrite all that was forwarded
    BEGIN EXCLUSIVE; COMMIT;
"""
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE records (number INTEGER PRIMARY KEY, topic TEXT, key BLOB, value BLOB);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Numbered:
    number: int
    """Its place in the order of sending."""
    output: Output


def size_of(output: Output) -> int:
    return len(output.key) + len(output.value) + _ROW_BYTES


def default_folder(prefix: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state) / "coilwatch" / prefix / "spool"


class Spool:
    """Any thread may call it, but only one at a time.

    A write that the disk refuses raises `sqlite3.OperationalError`, and loses nothing stored.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "spool.sqlite"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            self._db.executescript(_SETTINGS)
            if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise UnavailableError(
                    f"another gateway is using the spool in {folder}. Give each its own --spool."
                ) from error
            raise BadInputError(
                f"{self.path} cannot be used as a spool: {error}. Pass another folder as --spool."
            ) from error
        if version not in (0, VERSION):
            self.close()
            raise BadInputError(
                f"{self.path} has version {version}, not {VERSION}. Let the release that wrote it "
                "forward its records and then remove it, or pass another folder as --spool."
            )
        self._reserve_journal()

    def last_number(self, through: int) -> int:
        query = "SELECT max(number) FROM records WHERE number <= ?"
        return int(self._db.execute(query, (through,)).fetchone()[0] or 0)

    def sizes(self) -> Counter[bytes]:
        """Return how many bytes each key holds."""
        sizes: Counter[bytes] = Counter()
        # GROUP BY would copy every value into a sorter; a length alone is in the row's header.
        for key, length in self._db.execute("SELECT key, length(value) FROM records"):
            sizes[key] += len(key) + length + _ROW_BYTES
        return sizes

    def append(self, records: Iterable[Numbered]) -> None:
        """Store all of them durably, or none. One that is there already stays as it is."""
        rows = ((r.number, r.output.topic.name, r.output.key, r.output.value) for r in records)
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", rows)

    def oldest(
        self, most: int, most_bytes: int, after: int = 0, through: int = _LAST_NUMBER
    ) -> list[Numbered]:
        query = "SELECT * FROM records WHERE number > ? AND number <= ? ORDER BY number"
        with closing(self._db.execute(query, (after, through))) as rows:
            records = (Numbered(n, Output(_TOPICS[topic], k, v)) for n, topic, k, v in rows)
            return first_batch(records, most, most_bytes)

    def delete(self, after: int, through: int) -> None:
        some = "SELECT number FROM records WHERE number > ? AND number <= ? LIMIT ?"
        limits, deleted = (after, through, _DELETED_AT_ONCE), _DELETED_AT_ONCE
        while deleted == _DELETED_AT_ONCE:
            with self._db:
                cursor = self._db.execute(f"DELETE FROM records WHERE number IN ({some})", limits)
            deleted = cursor.rowcount

    def close(self) -> None:
        self._db.close()

    def _reserve_journal(self) -> None:
        """Keep a rollback journal that never shrinks, so that deleting works on a full disk.

        A write-ahead log would have to grow first. If the disk is full already, records are
        forwarded all the same.
        """
        with suppress(OSError, sqlite3.OperationalError):
            self._db.execute("PRAGMA journal_mode = PERSIST")
            with self.path.with_name(f"{self.path.name}-journal").open("ab") as journal:
                journal.write(bytes(max(0, _JOURNAL_BYTES - journal.tell())))


def first_batch(records: Iterable[Numbered], most: int, most_bytes: int) -> list[Numbered]:
    """Return records from the start, up to the first that reaches either limit."""
    batch = []
    for record in records:
        batch.append(record)
        most_bytes -= size_of(record.output)
        if len(batch) >= most or most_bytes <= 0:
            break
    return batch
