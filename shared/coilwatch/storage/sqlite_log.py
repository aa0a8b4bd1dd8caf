"""Every topic in one SQLite file: a table for each, and each reader's position beside them.

A commit is flushed to the device before it returns. Several processes may have the file open.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from pydantic import TypeAdapter

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.records import Loss, Output, Record
from coilwatch.schema.topics import COMMANDS, TOPICS, Topic
from coilwatch.stream.local import ReadPosition

FILE_NAME = "topics.sqlite"
VERSION = 1
JOURNAL_BYTES = 32 * 2**20
"""The write-ahead log is copied into the file, and used again, before it is this large.

Only a page's last version is copied, and samples reuse their pages, so a long log spares the disk.
"""

_PAGE_BYTES = 2**14
_BATCH_BYTES = 6 * 2**20
_LOCK_WAIT_S = 20
_KEPT_AFTER_USE = 16
"""Samples and windows are deleted once processed, but for so many, which `doctor` looks at."""
_SETTINGS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = {JOURNAL_BYTES // _PAGE_BYTES * 3 // 4};
    PRAGMA journal_size_limit = {JOURNAL_BYTES};
    PRAGMA secure_delete = OFF;  -- some builds would write every deleted sample again, as zeros
"""
_LAYOUT = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
"""
_LOSSES = TypeAdapter(tuple[Loss, ...])


class StoreError(UnavailableError):
    """The file cannot be read or written now, as on a full disk. Nothing stored is lost."""


class SqliteLog:
    """A `TopicLog` on disk. Any thread may call it, but only one at a time.

    An offset is never used twice. A compacted topic holds one record for each key, and a deleted
    key's is empty, so a reader that resumes misses no change.
    """

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.path = folder / FILE_NAME
        self.listeners: list[Callable[[Record], None]] = []
        if not (create or self.path.exists()):
            raise BadInputError(
                f"{folder} holds no {FILE_NAME}. Give --data the folder of `coilwatch run`."
            )
        with self._explained():
            self._db = sqlite3.connect(
                self.path, _LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
            self._db.executescript(_SETTINGS)
            if create:
                self._create_tables()
            version = self._value("PRAGMA user_version")
        if version != VERSION:
            raise BadInputError(
                f"{self.path} has version {version}, not {VERSION}. Use the Coilwatch that made it."
            )

    def commit(
        self,
        outputs: Iterable[Output],
        now_ns: int,
        position: ReadPosition | None = None,
        losses: Sequence[Loss] | None = None,
    ) -> None:
        """Raises `StoreError`, and then nothing has changed."""
        with self._transaction("IMMEDIATE"):
            records = self._write(outputs, now_ns, position, losses)
        for listener in self.listeners:
            for record in records:
                listener(record)

    def drop_next(
        self, records: Sequence[Record], letters: Sequence[Output], loss: Loss, now_ns: int
    ) -> None:
        """Replace an input's next records by their dead letters, so that none is read again."""
        topic, first, last = records[0].topic, records[0].offset, records[-1].offset
        with self._transaction("IMMEDIATE"):
            position = self.position(topic)._replace(processed=last + 1)
            self._write(letters, now_ns, position, [*self.losses(), loss])
            query = f'DELETE FROM "{topic.name}" WHERE offset BETWEEN ? AND ?'
            self._db.execute(query, (first, last))

    def read(self, topic: Topic, offset: int, most: int) -> list[Record]:
        """Return the records from `offset` on: at most that many, and a few megabytes."""
        query = f'SELECT * FROM "{topic.name}" WHERE offset >= ? ORDER BY offset LIMIT ?'
        records, size = [], 0
        with self._explained(), closing(self._db.execute(query, (offset, most))) as rows:
            for row in rows:
                records.append(Record(topic, 0, *row))
                if (size := size + len(records[-1].value)) >= _BATCH_BYTES:
                    break
        return records

    def position(self, topic: Topic) -> ReadPosition:
        query = "SELECT rewind, processed FROM topics WHERE name = ?"
        with self._explained():
            return ReadPosition(topic, *self._db.execute(query, [topic.name]).fetchone())

    def latest(self, topic: Topic) -> dict[bytes, bytes]:
        query = f'SELECT key, value FROM "{topic.name}" WHERE length(value) ORDER BY offset'
        with self._explained():
            return dict(self._db.execute(query))

    def losses(self) -> tuple[Loss, ...]:
        with self._explained():
            return _LOSSES.validate_json(self._db.execute("SELECT losses FROM store").fetchone()[0])

    def identity(self) -> str:
        with self._explained():
            return str(self._db.execute("SELECT identity FROM store").fetchone()[0])

    def bound_bytes(self) -> int:
        """Return the `--disk-mb` of the latest run, or 0 if there has been none."""
        return self._value("SELECT bound_bytes FROM store")

    def note_bound(self, bound_bytes: int) -> None:
        with self._transaction("IMMEDIATE"):
            self._db.execute("UPDATE store SET bound_bytes = ?", [bound_bytes])

    def end(self, topic: Topic) -> int:
        """Return the offset of the topic's next record."""
        return self._value("SELECT next FROM topics WHERE name = ?", topic.name)

    def ends(self) -> dict[str, int]:
        """Return `end` for every topic, by name, at the cost of one."""
        with self._explained():
            return dict(self._db.execute("SELECT name, next FROM topics"))

    def offsets(self, topic: Topic) -> range:
        end = self.end(topic)
        return range(self._value(f'SELECT ifnull(min(offset), ?) FROM "{topic.name}"', end), end)

    def waiting(self, topic: Topic) -> int:
        """Return how many records of an input have not been processed."""
        return self._value("SELECT next - processed FROM topics WHERE name = ?", topic.name)

    def appended_ns(self, topic: Topic, offset: int) -> int | None:
        """Return when the first record from `offset` on was appended, if there is one."""
        first = f'SELECT appended_ns FROM "{topic.name}" WHERE offset >= ? ORDER BY offset LIMIT 1'
        return self._value(f"SELECT ifnull(({first}), 0)", offset) or None

    def used_bytes(self) -> int:
        """The file may be larger. Its free pages are used first."""
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return pages * _PAGE_BYTES

    def held_bytes(self, topic: Topic) -> int:
        return self._value(f'SELECT total(length(value)) FROM "{topic.name}"')

    def shrink_to(self, most_bytes: int, most_pages: int) -> bool:
        """Give free pages back to the file system if the file is too large. Tell whether it did."""
        excess = self._value("PRAGMA page_count") - most_bytes // _PAGE_BYTES
        if (pages := min(excess, most_pages, self._value("PRAGMA freelist_count"))) > 0:
            with self._explained():
                self._db.executescript(f"PRAGMA incremental_vacuum({pages})")
        return pages > 0

    def forget_deleted_keys(self, topic: Topic, before_ns: int) -> None:
        query = f'DELETE FROM "{topic.name}" WHERE length(value) = 0 AND appended_ns < ?'
        with self._transaction("IMMEDIATE"):
            self._db.execute(query, [before_ns])

    def delete_oldest(self, topic: Topic, before_ns: int, most: int) -> int:
        """Of the topic's first records, delete those appended before a time, and count them."""
        first = f'SELECT offset FROM "{topic.name}" ORDER BY offset LIMIT ?'
        query = f'DELETE FROM "{topic.name}" WHERE offset IN ({first}) AND appended_ns < ?'
        with self._transaction("IMMEDIATE"):
            return self._db.execute(query, (most, before_ns)).rowcount

    def reuse_journal(self) -> None:
        """Empty the write-ahead log into the file, so that the next commits need no new room."""
        self._value("PRAGMA wal_checkpoint(PASSIVE)")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Read one moment's contents. Keep it short, since the write-ahead log grows meanwhile."""
        with self._transaction("DEFERRED"):
            yield

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Let one commit be larger than memory without its being written twice.

        No other connection may be open.
        """
        with self._explained():
            self._db.execute("PRAGMA journal_mode = DELETE")
            yield
            self._db.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._db.close()

    def _write(
        self,
        outputs: Iterable[Output],
        now_ns: int,
        position: ReadPosition | None,
        losses: Sequence[Loss] | None,
    ) -> list[Record]:
        """Return the new records, if anyone listens."""
        records, ends = [], dict[Topic, int]()
        for output in outputs:
            topic = output.topic
            row = ends.get(topic) or self.end(topic), now_ns, output.key, output.value
            ends[topic] = row[0] + 1
            self._db.execute(f'REPLACE INTO "{topic.name}" VALUES (?, ?, ?, ?)', row)
            if self.listeners:
                records.append(Record(topic, 0, *row))
        for topic, end in ends.items():
            self._db.execute("UPDATE topics SET next = ? WHERE name = ?", (end, topic.name))
        if position:
            self._move(position)
        if losses is not None:
            self._db.execute("UPDATE store SET losses = ?", [_LOSSES.dump_json(tuple(losses))])
        return records

    def _move(self, position: ReadPosition) -> None:
        topic, rewind, processed = position
        query = "UPDATE topics SET rewind = ?, processed = ? WHERE name = ?"
        self._db.execute(query, (rewind, processed, topic.name))
        if topic != COMMANDS:
            used = f'DELETE FROM "{topic.name}" WHERE offset < ?'
            self._db.execute(used, [min(rewind, processed - _KEPT_AFTER_USE)])

    def _create_tables(self) -> None:
        self._db.executescript(_LAYOUT)
        if self._value("PRAGMA user_version"):
            return
        with self._transaction("IMMEDIATE"):
            self._db.execute("CREATE TABLE store (identity, losses, bound_bytes)")
            self._db.execute("INSERT INTO store VALUES (?, '[]', 0)", [str(uuid4())])
            self._db.execute("CREATE TABLE topics (name, next, rewind, processed)")
            for topic in TOPICS:
                key = "key UNIQUE" if topic.compacted else "key"
                columns = f"offset INTEGER PRIMARY KEY, appended_ns, {key}, value"
                self._db.execute(f'CREATE TABLE "{topic.name}" ({columns})')
                self._db.execute("INSERT INTO topics VALUES (?, 0, 0, 0)", [topic.name])
            self._db.execute(f"PRAGMA user_version = {VERSION}")

    def _value(self, query: str, *parameters: object) -> int:
        with self._explained():
            return int(self._db.execute(query, parameters).fetchone()[0])

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreError(f"{self.path} cannot be used: {error}") from error
        except sqlite3.DatabaseError as error:
            raise BadInputError(
                f"{self.path} is damaged: {error}. Restore a backup into a new --data folder."
            ) from error
