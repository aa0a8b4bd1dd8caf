"""Feeds the read model from some topics, with the reader on a thread of its own."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from coilwatch.errors import UnavailableError
from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic
from coilwatch.serving import metrics
from coilwatch.storage.topic_store import TopicStore
from coilwatch_console.store.read_model import ReadModel

_BATCH = 200
_WAIT_MS = 1000
_POLL_S = 1
"""The thread cannot be stopped while it waits."""
_GATHER_S = 0.5
"""After a short batch. A fetch and a commit cost as much as dozens of records."""
_RETRY_S = 5

_T = TypeVar("_T")

log = logging.getLogger(__name__)


async def follow(store: TopicStore, followed: Sequence[Topic], view: ReadModel) -> None:
    """Read on from the view's stored positions, until cancelled."""
    thread = ThreadPoolExecutor(1)

    async def run(work: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(thread.submit(work))

    reader = await run(partial(store.reader, _WAIT_MS))
    try:
        for topic in followed:
            for partition, last in view.database.positions(topic).items():
                await run(partial(reader.seek, topic, partition, last.offset + 1))
        backlog = reader.read_to_end(*followed)
        while batch := await run(lambda: list(islice(backlog, _BATCH))):
            await _take(view, batch)
        view.loading -= set(followed)
        while True:
            await _take(view, batch := await run(partial(reader.poll, followed, _POLL_S)))
            if 0 < len(batch) < _BATCH:
                await asyncio.sleep(_GATHER_S)
    finally:
        thread.submit(reader.close)
        thread.shutdown(wait=False)


async def _take(view: ReadModel, records: list[Record]) -> None:
    while True:
        try:
            view.take_batch(records, datetime.now(UTC))
            break
        except UnavailableError as error:
            log.error("%s", error)
            await asyncio.sleep(_RETRY_S)
    for record in records:
        metrics.RECORDS_IN.labels(record.topic.name).inc()
