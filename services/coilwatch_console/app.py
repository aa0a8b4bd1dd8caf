"""The console service: follows the topics, serves the pages, and publishes operators' commands."""

import asyncio
import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime

import structlog

from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output
from coilwatch.serving import metrics
from coilwatch.serving.health import Health
from coilwatch.serving.tasks import task_group
from coilwatch.storage.topic_store import TopicStore
from coilwatch_console.outputs import run_outputs
from coilwatch_console.store.database import STORED_TOPICS, Database
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.resuming import can_resume
from coilwatch_console.store.topic_feed import follow
from coilwatch_console.web.server import Console
from coilwatch_console.web.settings import ConsoleSettings

_FEEDS = (
    (topics.CONDITION, topics.HEARTBEATS),
    (topics.ALERTS, topics.COMMANDS, topics.SNAPSHOTS),
    (topics.TRENDS, topics.EVIDENCE),
)
"""Each has its own reader, so that an alarm never waits behind 13 months of history."""
_STUCK_AFTER_S = 60
_TIDY_EVERY_S = 3600

log = structlog.get_logger()


async def serve(
    store: TopicStore, settings: ConsoleSettings, health: Health, stop: asyncio.Event
) -> None:
    partitions = await asyncio.to_thread(store.partitions)
    with (
        closing(Database(settings.folder)) as database,
        closing(await asyncio.to_thread(store.publisher)) as publisher,
    ):
        await _forget_other_topics(store, database)
        view = ReadModel(partitions, database)
        view.loading = {topic for feed in _FEEDS for topic in feed}

        async def send(command: Command) -> None:
            output = Output(topics.COMMANDS, command.asset.encode(), command.to_bytes())
            await asyncio.wrap_future(await asyncio.to_thread(publisher.publish, output))
            metrics.RECORDS_OUT.labels(topics.COMMANDS.name).inc()

        async with task_group() as group:
            async with Console(view, send).listening(settings) as url:
                log.info("listening", url=url)
                tasks = [group.create_task(follow(store, feed, view)) for feed in _FEEDS]
                tasks += [group.create_task(_tidy(view)), group.create_task(_prove_life(health))]
                if folder := settings.folder:
                    tasks.append(group.create_task(run_outputs(view, settings.outputs, folder)))
                health.ready = lambda: topics.CONDITION not in view.loading
                await stop.wait()
            # Only now, since an action in hand waits for its receipt to be read.
            for task in tasks:
                task.cancel()


async def _forget_other_topics(store: TopicStore, database: Database) -> None:
    stored = {topic: read for topic in STORED_TOPICS if (read := database.positions(topic))}

    def find_others() -> list[topics.Topic]:
        with store.reader() as reader:
            return [topic for topic, read in stored.items() if not can_resume(reader, topic, read)]

    for topic in await asyncio.to_thread(find_others) if stored else ():
        log.warning("reading a topic again from its start", topic=topic.name)
        database.forget_topic(topic)


async def _tidy(view: ReadModel) -> None:
    while True:
        await asyncio.sleep(_TIDY_EVERY_S)
        # The feeds report a full disk.
        with suppress(sqlite3.OperationalError):
            for _ in view.database.forget_old(datetime.now(UTC)):
                await asyncio.sleep(0)


async def _prove_life(health: Health) -> None:
    turned_s = time.monotonic()
    health.live = lambda: time.monotonic() - turned_s < _STUCK_AFTER_S
    while True:
        await asyncio.sleep(1)
        turned_s = time.monotonic()
