"""Takes a partition over: fences its last owner, reads its state, and finds where to go on.

A worker writes all its partitions through one producer, whose name is new at each assignment. A
producer named after the partition serves as a lock for the takeover: while it holds that, the new
owner fences the producer that the position names, and writes its own name there.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import SupportsBytes

import structlog
from aiokafka import TopicPartition

from coilwatch.broker.client_patches import apply_patches
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Loss, Output
from coilwatch.schema.topics import COMMANDS, Topic
from coilwatch.storage.scratch import ScratchFile
from coilwatch.stream.jobs import Job
from coilwatch.stream.partition_reader import PartitionReader
from coilwatch.stream.position import POSITION_KEY, Cursor, Position, Progress
from coilwatch.stream.transactions import Commit, TransactionWriter

_APPLIED_WITHIN_NS = 3600 * 10**9
"""A worker that still wrote state this long after a command came had applied the command."""

State = dict[bytes, SupportsBytes]
"""The values wait on disk until a processor has use for them."""

log = structlog.get_logger()


@dataclass(frozen=True)
class LastWrite:
    """The last that a worker wrote of a partition, or tried to."""

    writer: str
    writes: int
    offset: int
    """In the state topic: that of the position which it wrote, or an earlier one."""

    def is_whole_in(self, stored: Position | None) -> bool:
        """Tell whether it was written, nothing was since, and no record has to be read again."""
        return (
            stored is not None
            and (stored.writer, stored.writes) == (self.writer, self.writes)
            and stored.rewind >= stored.input.next
        )


class PartitionLog:
    """One partition of each of a job's topics."""

    def __init__(
        self, cluster: Cluster, job: Job, number: int, writer: TransactionWriter | None = None
    ) -> None:
        """`writer` is the worker's, and has been started. Without one, the lock writes."""
        apply_patches()
        self._cluster = cluster
        self._job = job
        self._number = number
        self._state_place = TopicPartition(cluster.name(job.state), number)
        self._state_written_ns: int | None = None
        self._followed = [job.reads, COMMANDS] if job.takes_commands else [job.reads]
        self._lock = TransactionWriter(cluster, job, str(number))
        self._shared = writer
        self._writer = self._lock
        self._writes = 0
        self._writing: asyncio.Future[None] | None = None
        self.reader = PartitionReader(
            cluster, job.service, [job.state, *self._followed], number, wait_ms=50
        )

    @property
    def is_stalled(self) -> bool:
        return self._writer.is_stalled

    @property
    def last_write(self) -> LastWrite:
        offset = self._writer.ends[self._state_place] - 1
        return LastWrite(self._writer.name, self._writes, offset)

    async def open(
        self,
        on_progress: Callable[[], None],
        rewritten: Topic | None = None,
        own: LastWrite | None = None,
    ) -> tuple[State | None, Position]:
        """Return the latest state under each key, and the position, which has been written again.

        `rewritten` is a topic that was seen to lose records. If the state lost its own tail at
        the same moment, nothing that is stored shows that. If the state is still as the worker's
        `own` last write left it, it is not read, and None is returned for it.
        """
        await self._lock.start()
        await self.reader.start()
        state, stored = await self._fence_and_read(own.offset if own else 0, on_progress)
        is_unchanged = own is not None and own.is_whole_in(stored)
        if own and not is_unchanged:
            state, stored = await self._fence_and_read(0, on_progress)
        position, is_state_lost = await self._position(stored)
        self._writes = position.writes
        lost = {rewritten, self._job.state if is_state_lost else None}
        for topic in self._followed:
            cursor = position.commands if topic == COMMANDS else position.input
            if (offset := await self.reader.rewritten_from(topic, cursor)) is not None:
                position = _moved_back(position, topic, offset)
                lost.add(topic)
        for topic in filter(None, lost):
            what = "Its latest records are gone: a broker lost them, or the topic was made anew."
            position = position.with_loss(self.loss(topic, what))
        await self.write([], position, await self._waited_ns(position))
        if self._shared:
            self._shared.ends |= self._lock.ends
            self._writer = self._shared
            await self._lock.stop()
        # Faust seeks to the group's offset next, and a commit returns before that has moved.
        while (at := await self.reader.committed(self._job.reads)) and at.offset > position.rewind:
            await asyncio.sleep(0.02)
        return None if is_unchanged else state, position

    async def write(self, outputs: Sequence[Output], position: Position, behind_ns: int) -> None:
        """Write all or nothing. Raises `TransactionError` or `RewrittenLogError`."""
        self._writes += 1
        name = self._shared.name if self._shared else None
        position = replace(position, writes=self._writes, writer=name)
        self._writing = self._writer.write(Commit(self._number, outputs, position, behind_ns))
        await self._writing

    async def read_state(self) -> State:
        """Return the state with every write so far."""
        if self._writing:
            await asyncio.wait([self._writing])
        # A commit returns before readers can see it.
        state: State = {}
        await self._read_into(state, 0, lambda: None, self._writer.ends[self._state_place])
        state.pop(POSITION_KEY, None)
        return state

    def loss(self, topic: Topic, what: str) -> Loss:
        summary = f"Partition {self._number} of the topic {topic.name} lost data. {what}"
        log.error("data was lost", topic=topic.name, partition=self._number, reason=what)
        return Loss(
            service=self._job.service,
            topic=topic.name,
            partition=self._number,
            time=utc(time.time_ns()),
            summary=summary,
        )

    async def deleted(self, topic: Topic, missing: range) -> Loss | None:
        """Tell whether offsets that gave no record were deleted, or held only markers."""
        markers = self._job.trailing_markers if topic == self._job.reads else 0
        if len(missing) <= markers:
            return None
        stop = min(missing.stop, await self.reader.start_of(topic))
        if stop - missing.start <= markers:
            return None
        what = f"Offsets {missing.start} to {stop - 1} were deleted before {self._job.service} "
        return self.loss(topic, what + "had read them, most likely by the topic's retention.")

    async def close(self) -> None:
        await asyncio.gather(self._lock.stop(), self.reader.stop())

    async def _fence_and_read(
        self, start: int, on_progress: Callable[[], None]
    ) -> tuple[State, Position | None]:
        state: State = {}
        read_to = await self._read_into(state, start, on_progress)
        stored = Position.from_bytes(bytes(state.get(POSITION_KEY, b"")))
        # The group's offset names the last writer too, in case the state was lost.
        committed = await self.reader.committed(self._job.reads)
        progress = Progress.from_metadata(committed.metadata) if committed else None
        for name in {one.writer for one in (stored, progress) if one and one.writer}:
            fence = TransactionWriter(self._cluster, self._job, name)
            try:
                await fence.start()
            finally:
                await fence.stop()
        await self._read_into(state, read_to, on_progress)
        return state, Position.from_bytes(bytes(state.pop(POSITION_KEY, b"")))

    async def _read_into(
        self, state: State, start: int, on_progress: Callable[[], None], end: int = 0
    ) -> int:
        """Apply the state's records from `start`, at least up to `end`. Return where they end."""
        topic, scratch = self._job.state, ScratchFile()
        start = max(start, await self.reader.start_of(topic))
        end = max(end, await self.reader.end_of(topic))
        async for records in self.reader.read(topic, range(start, end)):
            for record in records:
                if record.value:
                    state[record.key] = scratch.keep(record.value)
                else:
                    state.pop(record.key, None)
            self._state_written_ns = records[-1].appended_ns
            on_progress()
        return end

    async def _position(self, stored: Position | None) -> tuple[Position, bool]:
        """Also tell whether the group's offset shows that later states were written, and lost."""
        committed = await self.reader.committed(self._job.reads)
        if committed and committed.metadata.isdigit():
            # Version 0.1 wrote last. It kept its position in the group's offsets alone.
            cursor = Cursor(int(committed.metadata))
            return Position(committed.offset, cursor, await self._commands(stored)), False
        progress = Progress.from_metadata(committed.metadata) if committed else None
        if stored and stored.writes:
            return stored, progress is not None and progress.writes > stored.writes
        rewind = committed.offset if committed else await self.reader.start_of(self._job.reads)
        cursor = Cursor(progress.processed if progress else rewind)
        commands = await self._commands(stored, progress)
        return Position(rewind, cursor, commands), progress is not None

    async def _commands(self, stored: Position | None, lost: Progress | None = None) -> Cursor:
        """Find the next command without a stored position.

        Commands near the last write come again, and the processor knows those by their ids.
        """
        if not self._job.takes_commands:
            return Cursor()
        if lost:
            time_ns = round(lost.time.timestamp() * 1e9)
            return Cursor(await self.reader.first_after(COMMANDS, time_ns))
        applied_to = stored.commands.next if stored else 0
        if committed := await self.reader.committed(COMMANDS):
            return Cursor(max(committed.offset, applied_to))
        # A restore leaves a position that no worker wrote, and marks the commands that are history.
        if stored or self._state_written_ns is None:
            return Cursor(max(await self.reader.start_of(COMMANDS), applied_to))
        time_ns = self._state_written_ns - _APPLIED_WITHIN_NS
        return Cursor(await self.reader.first_after(COMMANDS, time_ns))

    async def _waited_ns(self, position: Position) -> int:
        """Return the age of the next record, so that a worker that keeps restarting shows lag."""
        unread = range(position.input.next, await self.reader.end_of(self._job.reads))
        record = await self.reader.first(self._job.reads, unread)
        return max(0, time.time_ns() - record.appended_ns) if record else 0


def _moved_back(position: Position, topic: Topic, offset: int) -> Position:
    if topic == COMMANDS:
        return replace(position, commands=replace(position.commands, next=offset))
    return replace(
        position,
        rewind=min(position.rewind, offset),
        input=replace(position.input, next=offset),
        backlog=position.backlog.before(offset),
        set_aside=tuple(one for one in position.set_aside if one < offset),
    )
