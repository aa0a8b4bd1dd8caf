"""The `TopicStore` in the data folder of `coilwatch run`, for that process and for others."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coilwatch.schema.records import Output, Record
from coilwatch.schema.topics import SAMPLES, Topic
from coilwatch.storage.folder_lock import is_running
from coilwatch.storage.sqlite_log import SqliteLog, StoreError

SHORT_QUEUE = 192
"""So many samples keep the processors busy, and delay the next by less than a second."""

_BATCH = 200
_STUCK_AFTER_S = 120
_LOOK_EVERY_S = 0.25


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
    def __init__(self, log: SqliteLog, look_every_s: float = _LOOK_EVERY_S) -> None:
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
        while not (records := self._take_new(topics)):
            if (left_s := deadline_s - time.monotonic()) <= 0:
                break
            time.sleep(min(left_s, self._look_every_s))
        return records

    def follow(self, topic: Topic, for_s: float) -> Iterator[Record]:
        deadline_s = time.monotonic() + for_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            yield from self.poll([topic], left_s)

    def _take_new(self, topics: Sequence[Topic]) -> list[Record]:
        ends = self._log.ends()
        grown = (topic for topic in topics if ends[topic.name] > self._next.get(topic, 0))
        return [record for topic in grown for record in self._take(topic)]

    def _take(self, topic: Topic) -> list[Record]:
        if records := self._log.read(topic, self._next.get(topic, 0), _BATCH):
            self._next[topic] = records[-1].offset + 1
        return records


class SqliteWriter:
    """What is published during one commit goes into the next, all together."""

    def __init__(self, log: SqliteLog) -> None:
        self._log = log
        self._thread = ThreadPoolExecutor(1)
        self._queued: deque[tuple[Output, Future[None]]] = deque()

    def publish(self, output: Output) -> Future[None]:
        stored: Future[None] = Future()
        stored.set_running_or_notify_cancel()
        self._queued.append((output, stored))
        self._thread.submit(self._write_queued)
        return stored

    def publish_all(self, outputs: Iterable[Output]) -> None:
        for stored in list(map(self.publish, outputs)):
            stored.result()

    def close(self) -> None:
        self._thread.shutdown()
        self._log.close()

    def _write_queued(self) -> None:
        if not (batch := [self._queued.popleft() for _ in range(len(self._queued))]):
            return
        try:
            if any(output.topic == SAMPLES for output, _ in batch):
                self._give_way()
            self._log.commit([output for output, _ in batch], time.time_ns())
        except Exception as error:
            for _, stored in batch:
                stored.set_exception(error)
        else:
            for _, stored in batch:
                stored.set_result(None)

    def _give_way(self) -> None:
        """Keep the queue of a running box short, so that an import does not hold up live data."""
        deadline_s = time.monotonic() + _STUCK_AFTER_S
        while self._log.waiting(SAMPLES) > SHORT_QUEUE and is_running(self._log.path.parent):
            if time.monotonic() > deadline_s:
                raise StoreError(
                    "the box is not keeping up with its samples. Run `coilwatch doctor`."
                )
            time.sleep(0.02)
