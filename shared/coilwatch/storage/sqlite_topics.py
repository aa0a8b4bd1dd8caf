"""The `TopicStore` in the data folder of `coilwatch run`, for that process and for others."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coilwatch.schema.records import Output, Record
from coilwatch.schema.topics import Topic
from coilwatch.storage.sqlite_log import SqliteLog, StoreError

_BATCH = 200
_LOOK_EVERY_S = 0.2


@dataclass(frozen=True)
class SqliteTopics:
    folder: Path

    @property
    def name(self) -> str:
        return str(self.folder)

    def identity(self) -> str:
        with closing(SqliteLog(self.folder)) as log:
            return log.identity()

    def partitions(self) -> int:
        SqliteLog(self.folder).close()
        return 1

    def reader(self, wait_ms: int = 50) -> "SqliteReader":
        return SqliteReader(SqliteLog(self.folder), min(wait_ms / 1000, _LOOK_EVERY_S))

    def publisher(self) -> "SqliteWriter":
        return SqliteWriter(SqliteLog(self.folder))


class SqliteReader:
    def __init__(self, log: SqliteLog, look_every_s: float) -> None:
        self._log, self._look_every_s = log, look_every_s
        self._next: dict[Topic, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._log.close()

    def offsets(self, topic: Topic) -> dict[int, range]:
        return {0: self._log.offsets(topic)}

    def seek(self, topic: Topic, partition: int, offset: int) -> None:
        self._next[topic] = offset

    def skip_to_end(self, topic: Topic, keep: int = 0) -> None:
        self._next[topic] = max(0, self._log.end(topic) - keep)

    def read_to_end(self, *topics: Topic, partition: int | None = None) -> Iterator[Record]:
        for topic in topics:
            end = self._log.end(topic)
            # A key that is rewritten meanwhile moves past that end.
            while topic.compacted or self._next.get(topic, 0) < end:
                if not (records := self._take(topic)):
                    break
                yield from records

    def poll(self, topics: Sequence[Topic], timeout_s: float) -> list[Record]:
        deadline_s = time.monotonic() + timeout_s
        while not (records := [record for topic in topics for record in self._take(topic)]):
            if (left_s := deadline_s - time.monotonic()) <= 0:
                break
            time.sleep(min(left_s, self._look_every_s))
        return records

    def follow(self, topic: Topic, for_s: float) -> Iterator[Record]:
        deadline_s = time.monotonic() + for_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            yield from self.poll([topic], left_s)

    def _take(self, topic: Topic) -> list[Record]:
        if records := self._log.read(topic, self._next.get(topic, 0), _BATCH):
            self._next[topic] = records[-1].offset + 1
        return records


class SqliteWriter:
    def __init__(self, log: SqliteLog) -> None:
        self._log = log
        self._one_at_a_time = threading.Lock()

    def publish(self, output: Output) -> Future[None]:
        stored: Future[None] = Future()
        try:
            self.publish_all([output])
        except StoreError as error:
            stored.set_exception(error)
        else:
            stored.set_result(None)
        return stored

    def publish_all(self, outputs: Iterable[Output]) -> None:
        # Drawn first: other processes cannot write while a slow source is waited for.
        drawn = list(outputs)
        with self._one_at_a_time:
            self._log.commit(drawn, time.time_ns())

    def close(self) -> None:
        with self._one_at_a_time:
            self._log.close()
