"""Follows the progress of the service that writes a job's input, by its group's offsets."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from coilwatch.broker.client_patches import committed_offsets
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.records import BEHIND_AFTER_NS, Loss
from coilwatch.stream.jobs import Job
from coilwatch.stream.position import Progress

_ASK_EVERY_S = 2.0
_COMPLAIN_EVERY_S = 30.0
_RECOVERY_NS = 15 * 10**9
"""Kafka's return, or a start of all the services, reaches each of them within this time."""

log = structlog.get_logger()


class Upstream:
    """What is known of one partition upstream. Times are monotonic."""

    def __init__(self, now_ns: int) -> None:
        self._is_known = False
        """Whether the broker has been asked yet."""
        self._progress: Progress | None = None
        self._done_ns = self._ticked_ns = self._resumed_ns = now_ns

    @property
    def losses(self) -> Sequence[Loss]:
        return self._progress.losses if self._progress else ()

    def behind_ns(self, now_ns: int) -> int:
        return now_ns - self._done_ns

    def note(self, progress: Progress | None, now_ns: int) -> None:
        if progress and progress != self._progress:
            # Only the first is dated by the other's clock. Each later one was seen to be new.
            age_s = 0 if self._is_known else max(0, time.time() - progress.time.timestamp())
            self._progress = progress
            self._done_ns = now_ns - round(age_s * 1e9) - progress.behind_ns
        self._is_known = True

    def can_be_judged(self, now_ns: int) -> bool:
        """Call at each tick. What has just held this service up may be holding that one up too."""
        if now_ns - self._ticked_ns > _RECOVERY_NS:
            self._resumed_ns = now_ns
        self._ticked_ns = now_ns
        may_be_recovering = now_ns - self._resumed_ns < _RECOVERY_NS
        is_behind = self.behind_ns(now_ns) > BEHIND_AFTER_NS
        return self._is_known and not (is_behind and may_be_recovering)


async def follow_upstream(
    cluster: Cluster, job: Job, followed: Callable[[], Mapping[int, Upstream]]
) -> None:
    """Keep each partition that is owned at the moment up to date with `job`'s progress."""
    group, topic = cluster.group(job.service), cluster.name(job.reads)
    consumer = AIOKafkaConsumer(**cluster.connection, group_id=group, enable_auto_commit=False)
    await consumer.start()
    try:
        while True:
            asked = {TopicPartition(topic, number): one for number, one in followed().items()}
            try:
                found, pause_s = await committed_offsets(consumer, list(asked)), _ASK_EVERY_S
            except KafkaError as error:
                advice = f"let this user describe the group {group} and the topic {topic}"
                log.error(f"cannot see {job.service}", reason=repr(error), advice=advice)
                found, pause_s = {}, _COMPLAIN_EVERY_S
            for place, upstream in asked.items():
                progress = Progress.from_metadata(found[place].metadata) if place in found else None
                upstream.note(progress, time.monotonic_ns())
            await asyncio.sleep(pause_s)
    finally:
        await consumer.stop()
