"""Runs a topic reader on a thread of its own, for the console's event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from itertools import islice
from typing import TypeVar

from coilwatch.broker.cluster import Cluster
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic

_BATCH = 200
_WAIT_MS = 500

_T = TypeVar("_T")


class Feed:
    def __init__(
        self, reader: TopicReader, topics: Sequence[Topic], thread: ThreadPoolExecutor
    ) -> None:
        self._reader = reader
        self._topics = topics
        self._thread = thread

    async def backlog(self) -> AsyncIterator[list[Record]]:
        """Yield batches until all that the topics hold now has been read."""
        records = self._reader.read_to_end(*self._topics)
        while batch := await _run(self._thread, lambda: list(islice(records, _BATCH))):
            yield batch

    async def batch(self, timeout_ms: int) -> list[Record]:
        """Wait a second at most, since the thread cannot be stopped while it waits."""
        poll = partial(self._reader.poll, self._topics, min(1, timeout_ms / 1000))
        return await _run(self._thread, poll)


@asynccontextmanager
async def open_feed(
    cluster: Cluster, partitions: int, topics: Sequence[Topic]
) -> AsyncIterator[Feed]:
    thread = ThreadPoolExecutor(1)
    reader = await _run(thread, partial(TopicReader, cluster, partitions, _WAIT_MS))
    try:
        yield Feed(reader, topics, thread)
    finally:
        thread.submit(reader.close)
        thread.shutdown(wait=False)


async def _run(thread: ThreadPoolExecutor, work: Callable[[], _T]) -> _T:
    return await asyncio.wrap_future(thread.submit(work))
