"""Topics with no broker, and a runner that drives a `Processor` over them."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, NamedTuple, Protocol, cast

import structlog

from coilwatch.schema import topics
from coilwatch.schema.documents import utc
from coilwatch.schema.records import (
    CommandProcessor,
    Loss,
    Output,
    Record,
    Step,
    Tick,
    dead_letter,
    within_limit,
)
from coilwatch.schema.topics import Topic
from coilwatch.stream.guard import P
from coilwatch.stream.jobs import Job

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


class TopicLog(Protocol):
    """Every topic, with one partition: in memory, or in SQLite."""

    listeners: list[Callable[[Record], None]]
    """Each is given every record, once its commit is whole."""

    def commit(
        self,
        outputs: Iterable[Output],
        now_ns: int,
        position: ReadPosition | None = None,
        losses: Sequence[Loss] | None = None,
    ) -> None:
        """Append the outputs, move a reader's position and replace the losses: all or nothing."""

    def read(self, topic: Topic, offset: int, most: int) -> list[Record]:
        """Return an input's records from `offset`, which is not before its reader's `rewind`."""

    def position(self, topic: Topic) -> ReadPosition: ...

    def latest(self, topic: Topic) -> dict[bytes, bytes]:
        """Return a compacted topic's values by key."""

    def losses(self) -> tuple[Loss, ...]:
        """Return what was lost or set aside, and of which alerting has not been told yet."""


class MemoryLog:
    """A `TopicLog` that holds only what a restart of the processors needs.

    That is each key's latest value in a compacted topic, and the records of an input from its
    reader's `rewind` on. Anything else goes to the listeners and is forgotten.
    """

    def __init__(self) -> None:
        self.listeners: list[Callable[[Record], None]] = []
        self._losses: tuple[Loss, ...] = ()
        self._ends: Counter[str] = Counter()
        self._queues: dict[str, deque[Record]] = {topic.name: deque() for topic in _QUEUED}
        self._positions = {topic.name: ReadPosition(topic) for topic in _QUEUED}
        self._latest: dict[str, dict[bytes, bytes]] = defaultdict(dict)

    def commit(
        self,
        outputs: Iterable[Output],
        now_ns: int,
        position: ReadPosition | None = None,
        losses: Sequence[Loss] | None = None,
    ) -> None:
        self._losses = self._losses if losses is None else tuple(losses)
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
        queue = self._queues[topic.name]
        first = offset - queue[0].offset if queue else 0
        return list(islice(queue, first, first + most))

    def position(self, topic: Topic) -> ReadPosition:
        return self._positions[topic.name]

    def latest(self, topic: Topic) -> dict[bytes, bytes]:
        return dict(self._latest[topic.name])

    def losses(self) -> tuple[Loss, ...]:
        return self._losses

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


class LocalRunner(Generic[P]):
    """Keeps the runner's side of the `Processor` contract.

    Its calls must not overlap, except that `apply_commands` may come while `drain` waits. If the
    log raises, the caller gets the exception, and must `restart` the runner before it goes on.
    """

    def __init__(
        self,
        job: Job,
        make_processor: Callable[[Mapping[bytes, bytes]], P],
        topic_log: TopicLog,
        clock: Clock,
    ) -> None:
        self._job, self._make_processor = job, make_processor
        self._log, self._clock = topic_log, clock
        self.recovers = True
        """Whether a processor that raises is replaced. If not, the caller gets the exception."""
        self.restart()

    def restart(self) -> None:
        """Forget all that was not committed, as a crash would."""
        self.processor = self._make_processor(self._log.latest(self._job.state))
        self._next_offset = self._log.position(self._job.reads).rewind

    async def drain(self, one_batch: bool = False) -> None:
        """Process every record that is waiting, or only the next batch."""
        singly_until, failed = 0, set[int]()
        while records := self._next_records(singly_until):
            first, end, processor = records[0], records[-1].offset + 1, self.processor
            if first.offset in failed:
                self._next_offset = end
                continue
            try:
                step = await processor.process(records)
            except Exception as error:
                self._recover(error)
                singly_until = max(singly_until, end)
                if len(records) == 1:
                    failed.add(first.offset)
                    self._set_aside(first, error, self._log.position(first.topic).rewind)
            else:
                if processor is self.processor:  # Or else a command failed meanwhile.
                    self._next_offset = end
                    self._commit(step, self._position_after(step))
                if one_batch and self._next_offset >= singly_until:
                    return
        # The last records may have been skipped by an operator.
        self._next_offset = max(self._next_offset, self._log.position(self._job.reads).processed)

    @property
    def is_refilling(self) -> bool:
        """Tell whether the processor has yet to be given again what its buffers held."""
        return self._next_offset < self._log.position(self._job.reads).processed

    def tick(self, tick: Tick | None = None) -> None:
        """Run the processor's timers. With no `tick`, it is told that nothing is waiting."""
        losses = self._log.losses() if self._job.upstream else ()
        try:
            step = self.processor.on_tick(replace(tick or Tick(self._clock()), losses=losses))
        except Exception as error:
            self._recover(error)
        else:
            self._commit(step, self._position_after(step), reported=len(losses))

    def apply_commands(self) -> None:
        topic = topics.COMMANDS
        while records := self._log.read(topic, self._log.position(topic).processed, 1):
            end = records[0].offset + 1
            try:
                step = cast(CommandProcessor, self.processor).apply_commands(records)
            except Exception as error:
                self._recover(error)
                self._set_aside(records[0], error, end)
            else:
                self._commit(step, ReadPosition(topic, end, end))

    def _next_records(self, singly_until: int) -> list[Record]:
        most = 1 if self._next_offset < singly_until else self._job.batch
        records = self._log.read(self._job.reads, self._next_offset, most)
        processed = self._log.position(self._job.reads).processed
        return [replace(one, reread=True) if one.offset < processed else one for one in records]

    def _position_after(self, step: Step) -> ReadPosition:
        topic, taken_to = self._job.reads, self._next_offset
        rewind = taken_to if step.oldest_needed is None else step.oldest_needed
        return ReadPosition(topic, rewind, max(taken_to, self._log.position(topic).processed))

    def _recover(self, error: Exception) -> None:
        if not self.recovers:
            raise error
        log.error("the processor failed", exc_info=error)
        self.restart()

    def _set_aside(self, record: Record, error: Exception, rewind: int) -> None:
        if not record.reread:
            reason = f"{self._job.service} failed on it: {type(error).__name__}"
            loss = self._loss(record.topic, f"A record was set aside, as {reason}.")
            step = Step([dead_letter(self._job.service, record, reason)])
            self._commit(step, ReadPosition(record.topic, rewind, record.offset + 1), [loss])

    def _loss(self, topic: Topic, summary: str) -> Loss:
        service, now = self._job.service, utc(self._clock())
        return Loss(service=service, topic=topic.name, partition=0, time=now, summary=summary)

    def _commit(
        self, step: Step, position: ReadPosition, lost: Sequence[Loss] = (), reported: int = 0
    ) -> None:
        """`reported` counts the stored losses that the step tells of."""
        outputs, refused = within_limit(self._job.service, step.outputs)
        too_large = "A record was too large, and was set aside."
        lost = [*lost, *(self._loss(output.topic, too_large) for output in refused)]
        losses = [*self._log.losses()[reported:], *lost] if lost or reported else None
        if outputs or losses is not None or position != self._log.position(position.topic):
            self._log.commit(outputs, self._clock(), position, losses)
        for action in step.once_written:
            action()
