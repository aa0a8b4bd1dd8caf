"""One partition's durable side: its state, its place in the input, and its transactions."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, OffsetAndMetadata, TopicPartition
from aiokafka.errors import KafkaConnectionError, KafkaError, NodeNotReadyError

from coilwatch.broker.client_patches import pass_over_empty_markers
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Output, Record
from coilwatch.schema.topics import COMMANDS, MAX_RECORD_BYTES, Topic

_CLOSE_S = 2.0


class TransactionError(Exception):
    """The ledger can write nothing more. Most likely the partition has a new owner."""


@dataclass(frozen=True)
class Job:
    """A service that reads one topic and keeps its state in a compacted one."""

    service: str
    reads: Topic
    state: Topic
    trailing_markers: int = 0
    """Offsets at the end of its input that are no lag: a transaction ends with a marker."""
    obeys: bool = False
    """It also reads the commands topic."""
    batch: int = 32
    """The most records in one transaction. Each partition may hold two batches in memory."""


@dataclass(frozen=True)
class Position:
    rewind: int = 0
    """Where the next owner starts to read."""
    processed: int = 0
    """Records before this offset have had their results written."""


def _retry_broken_lookups(producer: AIOKafkaProducer) -> None:
    """aiokafka gives up for good if a stopping broker closes the connection of this one request."""
    look_up = producer.client.coordinator_lookup

    async def look_up_again(*arguments: object) -> object:
        try:
            return await look_up(*arguments)
        except KafkaConnectionError as error:
            raise NodeNotReadyError(str(error)) from error

    producer.client.coordinator_lookup = look_up_again


class PartitionLog:
    """Writes results, state and position in one transaction.

    Opening it fences the partition's earlier owner, which can then write nothing, however long it
    was paused.
    """

    def __init__(self, cluster: Cluster, job: Job, partition: int) -> None:
        self._cluster = cluster
        self._job = job
        self._group = cluster.group(job.service)
        self._input = TopicPartition(cluster.name(job.reads), partition)
        self._state = TopicPartition(cluster.name(job.state), partition)
        self._commands = TopicPartition(cluster.name(COMMANDS), partition)
        self._writing = asyncio.Lock()
        self._torn = False
        pass_over_empty_markers()
        self._producer = AIOKafkaProducer(
            **cluster.connection,
            transactional_id=f"{self._group}.{partition}",
            max_request_size=MAX_RECORD_BYTES,
            max_batch_size=2**19,
            retry_backoff_ms=20,
        )
        _retry_broken_lookups(self._producer)
        # With a partition assigned by hand it never joins the group, but can read its offsets.
        self._reader = AIOKafkaConsumer(
            **cluster.connection,
            group_id=self._group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=500,
        )

    async def open(self, on_progress: Callable[[], None]) -> tuple[dict[bytes, bytes], Position]:
        """Return the latest state under each key, and how far the input has been taken."""
        await self._producer.start()
        await self._reader.start()
        # All at once: aiokafka fails if an assignment changes while it looks for the coordinator.
        later = [self._input, self._commands] if self._job.obeys else [self._input]
        self._reader.assign([self._state, *later])
        self._reader.pause(*later)
        await self._reader.seek_to_beginning(self._state)
        end = await self._end_of(self._state)
        state = {}
        while await self._reader.position(self._state) < end:
            batches = await self._reader.getmany(self._state, timeout_ms=50)
            if batch := batches.get(self._state):
                state.update({record.key: record.value for record in batch})
                on_progress()
        self._reader.pause(self._state)
        return {key: value for key, value in state.items() if value}, await self._position()

    async def commands(self) -> AsyncIterator[list[Record]]:
        """Yield the partition's commands from the first that has not been obeyed."""
        self._reader.resume(self._commands)
        while True:
            batches = await self._reader.getmany(self._commands, timeout_ms=60_000, max_records=32)
            if batch := batches.get(self._commands):
                yield [as_record(COMMANDS, fetched) for fetched in batch]

    async def write(self, outputs: Sequence[Output], position: Position) -> None:
        offset = OffsetAndMetadata(position.rewind, str(position.processed))
        await self._transact(outputs, {self._input: offset})

    async def write_obeyed(self, outputs: Sequence[Output], next_command: int) -> None:
        await self._transact(outputs, {self._commands: OffsetAndMetadata(next_command, "")})

    async def lag(self, taken_to: int) -> int | None:
        """Ask the broker how much of the input is left. None means that it did not answer."""
        try:
            end = await self._end_of(self._input) - self._job.trailing_markers
            if end <= taken_to:
                return 0
            retained_from = (await self._reader.beginning_offsets([self._input]))[self._input]
            return max(0, end - max(taken_to, int(retained_from)))
        except KafkaError:
            return None

    async def has_record_from(self, offset: int) -> bool:
        """Tell a record to be read from offsets that hold only markers and aborted records."""
        try:
            end = await self._end_of(self._input)
            self._reader.seek(self._input, offset)
            self._reader.resume(self._input)
            while await self._reader.position(self._input) < end:
                if await self._reader.getmany(self._input, timeout_ms=200, max_records=1):
                    return True
        except KafkaError:
            return True
        finally:
            self._reader.pause(self._input)
        return False

    async def close(self) -> None:
        """Give up soon: while Kafka is away, a producer would try to flush for ever."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_S):
                stopping = self._producer.stop(), self._reader.stop()
                await asyncio.shield(asyncio.gather(*stopping, return_exceptions=True))

    async def _transact(
        self, outputs: Sequence[Output], offsets: dict[TopicPartition, OffsetAndMetadata]
    ) -> None:
        # The lock is fair, so states are written in the order in which they were reached.
        async with self._writing:
            if self._torn:
                raise TransactionError("an earlier transaction of this partition did not finish")
            self._torn = True
            try:
                await self._producer.begin_transaction()
                # The broker turns records back while it is adding offsets to their transaction.
                await asyncio.gather(*[await self._send(output) for output in outputs])
                await self._producer.send_offsets_to_transaction(offsets, self._group)
                await self._producer.commit_transaction()
            # A producer that was fenced between two calls fails an assertion in the second.
            except (KafkaError, AssertionError) as error:
                raise TransactionError(repr(error)) from error
            self._torn = False

    async def _send(self, output: Output) -> asyncio.Future[object]:
        partition = self._state.partition if output.topic == self._job.state else None
        topic = self._cluster.name(output.topic)
        sent: asyncio.Future[object] = await self._producer.send(
            topic, output.value or None, output.key, partition
        )
        return sent

    async def _position(self) -> Position:
        # AIOKafkaConsumer.committed() drops the metadata, which holds the second offset.
        offsets = await self._reader._coordinator.fetch_committed_offsets([self._input])
        if (committed := offsets.get(self._input)) is None or committed.offset < 0:
            return Position()
        processed = int(committed.metadata) if committed.metadata.isdigit() else committed.offset
        return Position(committed.offset, processed)

    async def _end_of(self, partition: TopicPartition) -> int:
        return int((await self._reader.end_offsets([partition]))[partition])
