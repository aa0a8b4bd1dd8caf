"""Sets records of a service's input aside: in Kafka by taking its partition over."""

import asyncio
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from aiokafka.errors import KafkaError

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Loss, Record, dead_letter
from coilwatch.storage import folder_lock
from coilwatch.storage.kafka_topics import KafkaTopics
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SqliteTopics
from coilwatch.stream.jobs import Job
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.partition_reader import PartitionReader
from coilwatch.stream.position import Position, Progress
from coilwatch.stream.transactions import TransactionError

_REASON = "an operator skipped it"


def skip(
    store: KafkaTopics | SqliteTopics, job: Job, partition: int, offset: int | None, count: int
) -> list[Record]:
    """In Kafka the partition's owner is fenced by it, and restarts."""
    if partition >= (partitions := store.partitions()):
        raise BadInputError(f"there is no partition {partition}; give 0 to {partitions - 1}")
    if isinstance(store, SqliteTopics):
        return _skip_on_box(store.folder, job, offset, count)
    try:
        return asyncio.run(_skip(store.cluster, job, partition, offset, count))
    except (KafkaError, TransactionError) as error:
        raise UnavailableError(
            f"nothing was set aside: {error}. Try again, as a user who may write as {job.service}."
        ) from error


def _skip_on_box(folder: Path, job: Job, offset: int | None, count: int) -> list[Record]:
    with closing(SqliteLog(folder)) as log, folder_lock.held(folder):
        topic, now_ns = job.reads, time.time_ns()
        start = log.position(topic).processed
        if offset not in (None, start):
            raise BadInputError(f"a box can skip only from its next offset, which is {start}")
        if not (found := log.read(topic, start, count)):
            raise _none_waiting(job, start)
        loss = Loss(
            service=job.service,
            topic=topic.name,
            partition=0,
            time=utc(now_ns),
            summary=_told(found),
        )
        log.drop_next(found, [dead_letter(job.service, r, _REASON) for r in found], loss, now_ns)
        return found


async def _skip(
    cluster: Cluster, job: Job, partition: int, offset: int | None, count: int
) -> list[Record]:
    log = PartitionLog(cluster, job, partition)
    try:
        await _refuse_if_done(cluster, job, partition, offset)
        _, position = await log.open(lambda: None)
        start = position.input.next if offset is None else offset
        found: list[Record] = []
        async for records in log.reader.read(
            job.reads, range(start, await log.reader.end_of(job.reads))
        ):
            found += [record for record in records if _is_waiting(record, position)]
            if len(found) >= count:
                break
        if not (found := found[:count]) or offset not in (None, found[0].offset):
            raise _none_waiting(job, start)
        set_aside = (*position.set_aside, *(record.offset for record in found))
        position = replace(position, set_aside=set_aside).with_loss(
            log.loss(job.reads, _told(found))
        )
        letters = [dead_letter(job.service, r, _REASON) for r in found]
        await log.write(letters, position, 0)
        return found
    finally:
        await log.close()


async def _refuse_if_done(cluster: Cluster, job: Job, partition: int, offset: int | None) -> None:
    """Look first without fencing, so that a mistaken command restarts no replica."""
    reader = PartitionReader(cluster, job.service, [job.reads], partition, wait_ms=50)
    try:
        await reader.start()
        committed = await reader.committed(job.reads)
        progress = Progress.from_metadata(committed.metadata) if committed else None
        if progress and not progress.delayed_assets:
            start = progress.processed if offset is None else offset
            unread = range(start, await reader.end_of(job.reads))
            if start < progress.processed or not await reader.first(job.reads, unread):
                raise _none_waiting(job, start)
    finally:
        await reader.stop()


def _none_waiting(job: Job, offset: int) -> BadInputError:
    return BadInputError(f"{job.service} has no record waiting at offset {offset}")


def _told(found: list[Record]) -> str:
    return f"An operator set aside offsets {found[0].offset} to {found[-1].offset}."


def _is_waiting(record: Record, position: Position) -> bool:
    is_unprocessed = record.offset >= position.input.next or position.backlog.holds(record)
    return is_unprocessed and record.offset not in position.set_aside
