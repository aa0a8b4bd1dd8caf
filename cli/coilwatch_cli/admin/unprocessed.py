"""Warns whoever reads the results while imported history is still on its way to them."""

from contextlib import closing, suppress

import click

from coilwatch.broker.failures import DeniedError
from coilwatch.storage.kafka_topics import KafkaTopics
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SHORT_QUEUE, SqliteTopics
from coilwatch.stream.jobs import JOBS
from coilwatch_cli.admin.consumer_groups import progress_of


def warn_of_unprocessed(store: KafkaTopics | SqliteTopics) -> None:
    if _has_backlog(store):
        click.echo(
            "coilwatch: imported or late data is still waiting to be processed, and is left out. "
            "Run this again once the services have caught up.",
            err=True,
        )


def _has_backlog(store: KafkaTopics | SqliteTopics) -> bool:
    if isinstance(store, SqliteTopics):
        with closing(SqliteLog(store.folder)) as log:
            return any(log.waiting(job.reads) > SHORT_QUEUE for job in JOBS.values())
    with suppress(DeniedError):
        progress = (progress_of(store.cluster, job).values() for job in JOBS.values())
        return any(one.delayed_assets for each in progress for one in each)
    return False
