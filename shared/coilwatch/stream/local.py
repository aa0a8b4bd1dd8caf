"""Topics in memory, and a runner that drives a `Processor` over them with no broker."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, NamedTuple, cast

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


class MemoryLog:
    """Every topic, with one partition. It holds only what a restart needs.

    That is each key's latest value in a compacted topic, and the records of an input from its
    reader's `rewind` on. Anything else goes to the listeners and is forgotten. The runner uses
    only `commit`, `read`, `position`, `latest` and `losses`, so a database can take its place.
    """

    def __init__(self) -> None:
        self.listeners: list[Callable[[Record], None]] = []
        """Each is given every record, once its commit is whole."""
        self.losses: list[Loss] = []
        """What was set aside, until alerting has been told."""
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


class LocalRunner(Generic[P]):
    """Keeps the runner's side of the `Processor` contract. Its calls must not overlap, except
    that `apply_commands` may come while `drain` waits."""

    def __init__(
        self,
        job: Job,
        make_processor: Callable[[Mapping[bytes, bytes]], P],
        topic_log: MemoryLog,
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

    async def drain(self) -> None:
        """Process every record that is waiting."""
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

    def tick(self) -> None:
        """Run the processor's timers. Drain first, since the tick says that nothing is waiting."""
        losses = tuple(self._log.losses) if self._job.upstream else ()
        try:
            step = self.processor.on_tick(Tick(self._clock(), losses=losses))
        except Exception as error:
            self._recover(error)
        else:
            del self._log.losses[: len(losses)]
            self._commit(step, self._position_after(step))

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
            self._report(record.topic, f"A record was set aside, as {reason}.")
            letter = dead_letter(self._job.service, record, reason)
            self._commit(Step([letter]), ReadPosition(record.topic, rewind, record.offset + 1))

    def _report(self, topic: Topic, summary: str) -> None:
        service, now = self._job.service, utc(self._clock())
        loss = Loss(service=service, topic=topic.name, partition=0, time=now, summary=summary)
        self._log.losses.append(loss)

    def _commit(self, step: Step, position: ReadPosition) -> None:
        outputs, refused = within_limit(self._job.service, step.outputs)
        for output in refused:
            self._report(output.topic, "A record was too large, and was set aside.")
        self._log.commit(outputs, self._clock(), position)
        for action in step.once_written:
            action()
