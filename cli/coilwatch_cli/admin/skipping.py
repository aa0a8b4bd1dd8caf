"""Sets records of a service's input aside, by taking its partition over for one transaction."""

import asyncio
from dataclasses import replace

from aiokafka.errors import KafkaError

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.records import Record, dead_letter
from coilwatch.stream.jobs import Job
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import Position
from coilwatch.stream.transactions import TransactionError


def skip(
    cluster: Cluster, job: Job, partition: int, offset: int | None, count: int
) -> list[Record]:
    """The partition's owner is fenced by it, and restarts."""
    if partition >= (partitions := check_topics(cluster)):
        raise BadInputError(f"there is no partition {partition}; give 0 to {partitions - 1}")
    try:
        return asyncio.run(_skip(cluster, job, partition, offset, count))
    except (KafkaError, TransactionError) as error:
        raise UnavailableError(
            f"nothing was set aside: {error}. Try again, as a user who may write as {job.service}."
        ) from error


async def _skip(
    cluster: Cluster, job: Job, partition: int, offset: int | None, count: int
) -> list[Record]:
    log = PartitionLog(cluster, job, partition)
    try:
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
            raise BadInputError(f"{job.service} has no record waiting at offset {start}")
        what = f"An operator set aside offsets {found[0].offset} to {found[-1].offset}."
        set_aside = (*position.set_aside, *(record.offset for record in found))
        position = replace(position, set_aside=set_aside).with_loss(log.loss(job.reads, what))
        letters = [dead_letter(job.service, r, "an operator skipped it") for r in found]
        await log.writer.write(letters, position, 0)
        return found
    finally:
        await log.close()


def _is_waiting(record: Record, position: Position) -> bool:
    is_unprocessed = record.offset >= position.input.next or position.backlog.holds(record)
    return is_unprocessed and record.offset not in position.set_aside
