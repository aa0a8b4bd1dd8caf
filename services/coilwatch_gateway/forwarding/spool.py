"""Records on disk, in order, until Kafka has them. One SQLite file, held by one process."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.records import Output
from coilwatch.schema.topics import TOPICS

VERSION = 1

_ROW_BYTES = 64
_TOPICS = {topic.name: topic for topic in TOPICS}
_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE;  -- the lock ends with the process, however that ends
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;  -- every commit is flushed to the device
    PRAGMA journal_size_limit = 8000000;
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
class Entry:
    number: int
    """Rises in the order of arrival."""
    output: Output


def size_of(output: Output) -> int:
    return len(output.key) + len(output.value) + _ROW_BYTES


def default_folder(prefix: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state) / "coilwatch" / prefix / "spool"


class Spool:
    """Any thread may call it, but only one at a time."""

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

    def last_number(self) -> int:
        return int(self._db.execute("SELECT max(number) FROM records").fetchone()[0] or 0)

    def sizes(self) -> Counter[bytes]:
        """Return how many bytes each key holds."""
        sizes: Counter[bytes] = Counter()
        # GROUP BY would copy every value into a sorter; a length alone is in the row's header.
        for key, length in self._db.execute("SELECT key, length(value) FROM records"):
            sizes[key] += len(key) + length + _ROW_BYTES
        return sizes

    def append(self, entries: Iterable[Entry]) -> None:
        """Store all of them durably, or none. One that is there already stays as it is."""
        rows = ((e.number, e.output.topic.name, e.output.key, e.output.value) for e in entries)
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", rows)

    def oldest(self, most: int, most_bytes: int) -> list[Entry]:
        query = "SELECT number, topic, key, value FROM records ORDER BY number"
        with closing(self._db.execute(query)) as rows:
            entries = (Entry(n, Output(_TOPICS[topic], k, v)) for n, topic, k, v in rows)
            return first_batch(entries, most, most_bytes)

    def remove_through(self, number: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM records WHERE number <= ?", (number,))

    def close(self) -> None:
        self._db.close()


def first_batch(entries: Iterable[Entry], most: int, most_bytes: int) -> list[Entry]:
    """Return entries from the start, up to the first that reaches either limit."""
    batch = []
    for entry in entries:
        batch.append(entry)
        most_bytes -= size_of(entry.output)
        if len(batch) >= most or most_bytes <= 0:
            break
    return batch
