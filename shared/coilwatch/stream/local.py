"""Topics in memory, and a runner that drives a `Processor` over them with no broker."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import structlog

from coilwatch.schema import topics
from coilwatch.schema.records import (
    CommandProcessor,
    Output,
    Processor,
    Record,
    Step,
    Tick,
    dead_letter,
)
from coilwatch.schema.topics import Topic

P = TypeVar("P", bound=Processor)
Clock = Callable[[], int]
"""Returns the time in nanoseconds since 1970."""

_QUEUED = (topics.SAMPLES, topics.WINDOWS, topics.COMMANDS)

log = structlog.get_logger()


@dataclass
class ManualClock:
    """A clock that shows the time that it was set to."""

    now_ns: int = 0

    def __call__(self) -> int:
        return self.now_ns


class ReadPosition(NamedTuple):
    """How far the one reader of a topic has come."""

    topic: Topic
    rewind: int = 0
    """The offset from which a new processor reads."""
    processed: int = 0
    """Records before this offset have had their results written."""


class MemoryLog:
    """Every topic, with one partition. It holds only what a restart needs.

    That is each key's latest value in a compacted topic, and the records of an input from its
    reader's `rewind` on. Anything else goes to the listeners and is forgotten. The runner uses
    only `commit`, `read`, `position` and `latest`, so a database can take this class's place.
    """

    def __init__(self) -> None:
        self.listeners: list[Callable[[Record], None]] = []
        """Each is given every record, once its commit is whole."""
        self._ends: Counter[str] = Counter()
        self._queues: dict[str, deque[Record]] = {topic.name: deque() for topic in _QUEUED}
        self._positions = {topic.name: ReadPosition(topic) for topic in _QUEUED}
        self._latest: dict[str, dict[bytes, bytes]] = defaultdict(dict)

    def commit(
        self, outputs: Iterable[Output], now_ns: int, position: ReadPosition | None = None
    ) -> None:
        """Append the outputs and move a reader's position, as one change."""
        records = [self._append(output, now_ns) for output in outputs]
        if position:
            self._positions[position.topic.name] = position
            queue = self._queues[position.topic.name]
            while queue and queue[0].offset < position.rewind:
                queue.popleft()
        for listener in self.listeners:
            for record in records:
                listener(record)

    def read(self, topic: Topic, offset: int, most: int) -> list[Record]:
        """Return an input's records from `offset`, which is not before its reader's `rewind`."""
        queue = self._queues[topic.name]
        first = offset - queue[0].offset if queue else 0
        return list(islice(queue, first, first + most))

    def position(self, topic: Topic) -> ReadPosition:
        return self._positions[topic.name]

    def latest(self, topic: Topic) -> dict[bytes, bytes]:
        """Return a compacted topic's values by key."""
        return dict(self._latest[topic.name])

    def _append(self, output: Output, now_ns: int) -> Record:
        name = output.topic.name
        record = Record(output.topic, 0, self._ends[name], now_ns, output.key, output.value)
        self._ends[name] += 1
        if name in self._queues:
            self._queues[name].append(record)
        elif output.topic.compacted and output.value:
            self._latest[name][output.key] = output.value
        elif output.topic.compacted:
            self._latest[name].pop(output.key, None)
        return record


@dataclass(frozen=True)
class LocalJob(Generic[P]):
    service: str
    reads: Topic
    state: Topic
    make_processor: Callable[[Mapping[bytes, bytes]], P]
    batch: int
    """The most records in one call of `process`."""


class LocalRunner(Generic[P]):
    """Keeps the runner's side of the `Processor` contract. Its calls must not overlap, except
    that `apply_commands` may come while `drain` waits."""

    def __init__(self, job: LocalJob[P], topic_log: MemoryLog, clock: Clock) -> None:
        self._job, self._log, self._clock = job, topic_log, clock
        self.recovers = True
        """Whether a record that makes the processor raise is set aside. If not, `drain` raises."""
        self.restart()

    def restart(self) -> None:
        """Forget all that was not committed, as a crash would."""
        self.processor = self._job.make_processor(self._log.latest(self._job.state))
        self._next_offset = self._log.position(self._job.reads).rewind

    async def drain(self) -> None:
        """Process every record that is waiting."""
        singly_until, failed = 0, set[int]()
        while records := self._next_records(singly_until):
            end = records[-1].offset + 1
            if records[0].offset in failed:
                self._next_offset = end
                continue
            try:
                step = await self.processor.process(records)
            except Exception as error:
                if not self.recovers:
                    raise
                singly_until = max(singly_until, end)
                if len(records) == 1:
                    failed.add(records[0].offset)
                    self._set_aside(records[0], error)
                self.restart()
            else:
                self._next_offset = end
                self._commit(step, self._position_after(step))

    def tick(self) -> None:
        """Run the processor's timers. Drain first, since the tick says that nothing is waiting."""
        step = self.processor.on_tick(Tick(self._clock()))
        self._commit(step, self._position_after(step))

    def apply_commands(self) -> None:
        assert isinstance(self.processor, CommandProcessor)
        offset = self._log.position(topics.COMMANDS).processed
        while records := self._log.read(topics.COMMANDS, offset, self._job.batch):
            offset = records[-1].offset + 1
            step = self.processor.apply_commands(records)
            self._commit(step, ReadPosition(topics.COMMANDS, offset, offset))

    def _next_records(self, singly_until: int) -> list[Record]:
        most = 1 if self._next_offset < singly_until else self._job.batch
        records = self._log.read(self._job.reads, self._next_offset, most)
        processed = self._log.position(self._job.reads).processed
        return [replace(one, reread=True) if one.offset < processed else one for one in records]

    def _position_after(self, step: Step) -> ReadPosition:
        topic, taken_to = self._job.reads, self._next_offset
        rewind = taken_to if step.oldest_needed is None else step.oldest_needed
        return ReadPosition(topic, rewind, max(taken_to, self._log.position(topic).processed))

    def _set_aside(self, record: Record, error: Exception) -> None:
        if not record.reread:
            log.error("dead letter", topic=record.topic.name, offset=record.offset, exc_info=error)
            letter = dead_letter(self._job.service, record, f"it could not be processed: {error!r}")
            position = self._log.position(record.topic)._replace(processed=record.offset + 1)
            self._log.commit([letter], self._clock(), position)

    def _commit(self, step: Step, position: ReadPosition) -> None:
        self._log.commit(step.outputs, self._clock(), position)
        for action in step.once_written:
            action()
