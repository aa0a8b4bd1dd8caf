"""Exactly-once commits: a partition's outputs, state and position, in one Kafka transaction."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aiokafka import AIOKafkaProducer, OffsetAndMetadata, TopicPartition
from aiokafka.errors import KafkaError, OutOfOrderSequenceNumber

from coilwatch.broker.cluster import Cluster
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output
from coilwatch.schema.topics import MAX_RECORD_BYTES, Topic
from coilwatch.stream.jobs import Job
from coilwatch.stream.position import POSITION_KEY, Position, Progress

_STALLED_S = 3.0


class TransactionError(Exception):
    """The writer can write nothing more. Most likely the partition has a new owner."""


class RewrittenLogError(Exception):
    """A topic no longer holds records that this worker has read or written."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic


class TransactionWriter:
    """Starting it fences the partition's earlier owner, however long that one was paused."""

    def __init__(self, cluster: Cluster, job: Job, partition: int) -> None:
        self._cluster = cluster
        self._job = job
        self._group = cluster.group(job.service)
        self._input = TopicPartition(cluster.name(job.reads), partition)
        self._state = TopicPartition(cluster.name(job.state), partition)
        self._writing = asyncio.Lock()
        self._torn = False
        self._ends: Counter[TopicPartition] = Counter()
        """Where each partition that it has written to ended, after its last transaction."""
        self._began_s = 0.0
        self.writes = 0
        """How many transactions the partition's owners have written."""
        self._producer = AIOKafkaProducer(
            **cluster.connection,
            transactional_id=f"{self._group}.{partition}",
            max_request_size=MAX_RECORD_BYTES,
            max_batch_size=2**19,
            retry_backoff_ms=20,
        )

    @property
    def is_stalled(self) -> bool:
        """Whether Kafka is slow to take a write, as it then is for the senders."""
        return self._torn and time.monotonic() - self._began_s > _STALLED_S

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def state_end(self) -> int:
        """Wait for the writes in hand, and return the offset that follows the last state."""
        async with self._writing:
            return self._ends[self._state]

    async def write(self, outputs: Sequence[Output], position: Position, behind_ns: int) -> None:
        """Write all or nothing. After any failure the writer is of no more use."""
        # The lock is fair, so states are written in the order in which they were reached.
        async with self._writing:
            if self._torn:
                raise TransactionError("an earlier transaction of this partition did not finish")
            self._torn = True
            self._began_s = time.monotonic()
            self.writes += 1
            try:
                await self._transact(outputs, replace(position, writes=self.writes), behind_ns)
            # A producer that was fenced between two calls fails an assertion in the second.
            except (KafkaError, AssertionError) as error:
                raise TransactionError(repr(error)) from error
            self._torn = False

    async def _transact(
        self, outputs: Sequence[Output], position: Position, behind_ns: int
    ) -> None:
        outputs = [*outputs, Output(self._job.state, POSITION_KEY, position.to_bytes())]
        await self._producer.begin_transaction()
        # The broker turns records back while it is adding offsets to their transaction.
        ends = await self._deliver(outputs)
        progress = Progress(
            time=utc(time.time_ns()),
            behind_ns=behind_ns,
            processed=position.input.next,
            delayed_assets=len(position.backlog.delays),
            writes=position.writes,
            losses=position.losses,
        )
        # Faust seeks to the group's offset, and Kafka's own tools show the lag by it.
        offset = OffsetAndMetadata(position.rewind, progress.to_bytes().decode())
        await self._producer.send_offsets_to_transaction({self._input: offset}, self._group)
        await self._producer.commit_transaction()
        self._ends |= ends

    async def _deliver(self, outputs: Sequence[Output]) -> Counter[TopicPartition]:
        """Return where each partition ends now. An offset that comes twice shows a loss."""
        sent = [await self._send(output) for output in outputs]
        ends = Counter[TopicPartition]()
        results = await asyncio.gather(*sent, return_exceptions=True)
        for output, written in zip(outputs, results, strict=True):
            if isinstance(written, OutOfOrderSequenceNumber):
                raise RewrittenLogError(output.topic)
            if isinstance(written, BaseException):
                raise written
            # A retry that the broker knew for a repeat may come back with no offset.
            if 0 <= written.offset < self._ends[written.topic_partition]:
                raise RewrittenLogError(output.topic)
            ends[written.topic_partition] = written.offset + 1
        return ends

    async def _send(self, output: Output) -> asyncio.Future[Any]:
        partition = self._state.partition if output.topic == self._job.state else None
        topic = self._cluster.name(output.topic)
        sent: asyncio.Future[Any] = await self._producer.send(
            topic, output.value or None, output.key, partition
        )
        return sent
