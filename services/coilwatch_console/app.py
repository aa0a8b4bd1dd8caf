"""The console service: fills its view from Kafka, and publishes operators' commands."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime

import structlog

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output, Record
from coilwatch.serving import metrics
from coilwatch.serving.health import Health
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.topic_feed import open_feed
from coilwatch_console.web.routes import Console, ListenSettings

_FEEDS = (
    (topics.CONDITION, topics.HEARTBEATS),
    (topics.ALERTS, topics.COMMANDS, topics.SNAPSHOTS),
    (topics.TRENDS, topics.EVIDENCE),
)
"""Each has its own consumer, so that an alarm never waits behind 13 months of history."""
_STUCK_AFTER_S = 60
_TIDY_EVERY_S = 3600

log = structlog.get_logger()


async def serve(
    cluster: Cluster, listen_at: ListenSettings, health: Health, stop: asyncio.Event
) -> None:
    partitions = await asyncio.to_thread(check_topics, cluster)
    view = ReadModel(partitions)
    view.loading = {topic for feed in _FEEDS for topic in feed}
    with closing(await asyncio.to_thread(Publisher, cluster)) as publisher:

        async def send(command: Command) -> None:
            output = Output(topics.COMMANDS, command.asset.encode(), command.to_bytes())
            await asyncio.wrap_future(await asyncio.to_thread(publisher.publish, output))
            metrics.RECORDS_OUT.labels(topics.COMMANDS.name).inc()

        async with asyncio.TaskGroup() as group:
            async with Console(view, send).listening(listen_at) as url:
                log.info("listening", url=url)
                tasks = [group.create_task(_follow(cluster, partitions, f, view)) for f in _FEEDS]
                tasks += [group.create_task(_tidy(view)), group.create_task(_prove_life(health))]
                health.ready = lambda: topics.CONDITION not in view.loading
                await stop.wait()
            # Only now, since an action in hand waits for its receipt to be read.
            for task in tasks:
                task.cancel()


async def _follow(
    cluster: Cluster, partitions: int, followed: Sequence[topics.Topic], view: ReadModel
) -> None:
    async with open_feed(cluster, partitions, followed) as feed:
        async for records in feed.backlog():
            await _take(view, records)
        view.loading -= set(followed)
        while True:
            await _take(view, await feed.batch(timeout_ms=10_000))


async def _take(view: ReadModel, records: list[Record]) -> None:
    now = datetime.now(UTC)
    for record in records:
        view.take(record, now)
        metrics.RECORDS_IN.labels(record.topic.name).inc()
    # A backlog is always ready, and would otherwise keep the pages waiting.
    await asyncio.sleep(0)


async def _tidy(view: ReadModel) -> None:
    while True:
        await asyncio.sleep(_TIDY_EVERY_S)
        for asset in list(view.conditions):
            view.database.forget_old(asset, datetime.now(UTC))
            await asyncio.sleep(0)


async def _prove_life(health: Health) -> None:
    turned_s = time.monotonic()
    health.live = lambda: time.monotonic() - turned_s < _STUCK_AFTER_S
    while True:
        await asyncio.sleep(1)
        turned_s = time.monotonic()
