"""Exactly-once commits: the outputs, states and positions of partitions, in one transaction."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaProducer, OffsetAndMetadata, TopicPartition
from aiokafka.errors import KafkaError, OutOfOrderSequenceNumber

from coilwatch.broker.cluster import Cluster
from coilwatch.broker.failures import stop_soon
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output
from coilwatch.schema.topics import MAX_RECORD_BYTES, Topic
from coilwatch.stream.batcher import Batcher
from coilwatch.stream.jobs import Job
from coilwatch.stream.position import POSITION_KEY, Position, Progress

_STALLED_S = 3.0
_BATCH_BYTES = 2**19
"""Of one partition in a request, which aiokafka copies eight times as it encodes it."""


class TransactionError(Exception):
    """The writer can write nothing more. Most likely one of its partitions has a new owner."""


class RewrittenLogError(Exception):
    """A topic no longer holds records that this worker has read or written."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic


@dataclass(frozen=True)
class Commit:
    """One step of one partition."""

    partition: int
    outputs: Sequence[Output]
    position: Position
    behind_ns: int


class TransactionWriter:
    """Starting it fences every earlier writer of its name, however long that one was paused."""

    def __init__(self, cluster: Cluster, job: Job, name: str) -> None:
        self.name = name
        self.ends: Counter[TopicPartition] = Counter()
        """Where each partition that it has written to ended, after its last transaction."""
        self._cluster = cluster
        self._job = job
        self._group = cluster.group(job.service)
        self._commits = Batcher(self._write_all)
        self._torn = False
        self._began_s = 0.0
        self._producer = AIOKafkaProducer(
            **cluster.connection,
            transactional_id=f"{self._group}.{name}",
            max_request_size=MAX_RECORD_BYTES,
            max_batch_size=_BATCH_BYTES,
            retry_backoff_ms=20,
            # After a long wait for a commit, the next write must not go to a broker that has gone.
            metadata_max_age_ms=5_000,
        )

    @property
    def is_stalled(self) -> bool:
        """Whether Kafka is slow to take a write, as it then is for the senders."""
        return self._torn and time.monotonic() - self._began_s > _STALLED_S

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        self._commits.cancel()
        await stop_soon(self._producer)

    def write(self, commit: Commit) -> asyncio.Future[None]:
        """Write all or nothing, in the order of the calls. After a failure it is of no more use."""
        return self._commits.submit(commit)

    async def _write_all(self, commits: Sequence[Commit]) -> Sequence[Exception | None]:
        if self._torn:
            raise TransactionError("an earlier transaction of this worker did not finish")
        self._torn, self._began_s = True, time.monotonic()
        try:
            await self._producer.begin_transaction()
            # The broker turns records back while it is adding offsets to their transaction.
            ends, rewritten = await self._deliver(commits)
            if rewritten:
                failed = TransactionError("a log of another partition has lost records")
                return [rewritten.get(commit.partition, failed) for commit in commits]
            await self._producer.send_offsets_to_transaction(self._offsets(commits), self._group)
            await self._producer.commit_transaction()
        # A producer that was fenced between two calls fails an assertion in the second.
        except (KafkaError, AssertionError) as error:
            raise TransactionError(repr(error)) from error
        self.ends |= ends
        self._torn = False
        return [None] * len(commits)

    def _offsets(self, commits: Sequence[Commit]) -> dict[TopicPartition, OffsetAndMetadata]:
        """Faust seeks to the group's offset, and Kafka's own tools show the lag by it."""
        offsets = {}
        for commit in commits:
            position = commit.position
            progress = Progress(
                time=utc(time.time_ns()),
                behind_ns=commit.behind_ns,
                processed=position.input.next,
                delayed_assets=len(position.backlog.delays),
                writes=position.writes,
                writer=position.writer,
                losses=position.losses,
            )
            place = TopicPartition(self._cluster.name(self._job.reads), commit.partition)
            offsets[place] = OffsetAndMetadata(position.rewind, progress.to_bytes().decode())
        return offsets

    async def _deliver(
        self, commits: Sequence[Commit]
    ) -> tuple[Counter[TopicPartition], dict[int, RewrittenLogError]]:
        """Return where each log ends now, and the losses. An offset that comes twice shows one."""
        outputs = [(one.partition, output) for one in commits for output in self._records(one)]
        # aiokafka's first refresh of its metadata may bring every topic. It does not follow those
        # by itself, and after its next refresh it would never find their leaders again.
        for topic in {output.topic for _, output in outputs}:
            self._producer.client.add_topic(self._cluster.name(topic))
        sent = [await self._send(*output) for output in outputs]
        await asyncio.wait(sent)
        results = [one.exception() or one.result() for one in sent]
        ends, rewritten = Counter[TopicPartition](), dict[int, RewrittenLogError]()
        for (partition, output), written in zip(outputs, results, strict=True):
            if isinstance(written, OutOfOrderSequenceNumber):
                rewritten.setdefault(partition, RewrittenLogError(output.topic))
            elif isinstance(written, BaseException):
                if not rewritten:
                    raise written
            # A retry that the broker knew for a repeat may come back with no offset.
            elif 0 <= written.offset < self.ends[written.topic_partition]:
                rewritten.setdefault(partition, RewrittenLogError(output.topic))
            else:
                ends[written.topic_partition] = written.offset + 1
        return ends, rewritten

    def _records(self, commit: Commit) -> list[Output]:
        return [*commit.outputs, Output(self._job.state, POSITION_KEY, commit.position.to_bytes())]

    async def _send(self, partition: int, output: Output) -> asyncio.Future[Any]:
        sent: asyncio.Future[Any] = await self._producer.send(
            self._cluster.name(output.topic),
            output.value or None,
            output.key,
            partition if output.topic == self._job.state else None,
        )
        return sent
