"""What a stream processor takes and returns. Nothing here knows a Kafka client."""

import time
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol, SupportsBytes, runtime_checkable

from pydantic import AwareDatetime

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document, Form, utc
from coilwatch.schema.topics import DEAD_LETTERS, MAX_RECORD_BYTES, Topic

BEHIND_AFTER_NS = 45 * 10**9
"""A service that is further behind than this is lagging or stopped: a restart takes less."""

_MAX_DEAD_VALUE_BYTES = 2 * 2**20
_MAX_DEAD_KEY_BYTES = 512
_MAX_REASON_LENGTH = 2000
_FRAMING_BYTES = 1024
"""More than Kafka adds to a key and a value."""

StoredValues = Mapping[bytes, SupportsBytes]
"""A partition's state, by key. A large value may lie on disk until `bytes()` reads it."""


@dataclass(frozen=True)
class Record:
    topic: Topic
    partition: int
    offset: int
    appended_ns: int
    """When the broker took it."""
    key: bytes
    value: bytes
    reread: bool = False
    """Its results were confirmed before; it is read again only to fill buffers."""

    def check_key(self, asset: str) -> None:
        if self.key != asset.encode():
            raise BadInputError(f"the record of asset {asset!r} must have that name as its key")


@dataclass(frozen=True)
class Output:
    topic: Topic
    key: bytes
    value: bytes
    """Empty to delete the key from a compacted topic."""
    partition: int | None = None
    """Outside a transaction, for a key that holds more than the asset's name."""


@dataclass
class Step:
    """What one batch led to. It is written whole or not at all."""

    outputs: list[Output] = field(default_factory=list)
    oldest_needed: int | None = None
    """The offset of the oldest record that is still held only in memory."""
    once_written: list[Callable[[], None]] = field(default_factory=list)


class Loss(Form):
    """Records that left a topic before a service had read them, or after it had relied on them."""

    service: str
    topic: str
    partition: int
    time: AwareDatetime
    """When it was noticed."""
    summary: str
    """What was lost and why, in a sentence for an operator."""


@dataclass(frozen=True)
class Tick:
    """How far the input has been processed. The defaults describe a pipeline with no queue."""

    log_time_ns: int | None
    """Every record appended before this time, by the log's clock, has been processed.

    It advances on a busy partition as on a quiet one, and never through an outage. It may be None,
    and is until a new processor has first reached the end of its input.
    """
    behind_ns: int = 0
    """Every record appended longer ago than this has been processed.

    It is 1 or 2 s on a partition that keeps up, and grows with a backlog or an outage.
    """
    upstream_behind_ns: int = 0
    """The same for the service that writes the input. It is up to 15 s while that service keeps
    up, and grows while it lags or is stopped."""
    delayed: frozenset[bytes] = frozenset()
    """Keys to which none of the above applies: their records wait behind a backfill."""
    losses: Sequence[Loss] = ()
    """Losses of this service and the one upstream. Each comes in one written step only."""

    @property
    def caught_up(self) -> bool:
        """Whether a lack of records means that the senders are silent."""
        behind_ns = self.behind_ns + self.upstream_behind_ns
        return self.log_time_ns is not None and behind_ns < BEHIND_AFTER_NS


class Processor(Protocol):
    """The work on one partition, with no transport: records in, and a `Step` out.

    A runner makes one from the partition's stored state, and calls it from one event loop. It
    writes each step whole, with its position in the input, in the order in which the steps were
    returned, and then calls the step's `once_written`. If a step cannot be written, or a method
    raises, the runner discards the processor and makes another from the stored state. So all that
    must outlast a crash belongs in the step, and any other effect in `once_written`.
    """

    async def process(self, records: Sequence[Record]) -> Step:
        """Take the next records of the input: at least one, and each key's in the log's order.

        Records of different keys may pass each other. A new processor is first given the records
        from the last written `oldest_needed` on again, marked `reread`.

        It may await other services, with a timeout. It must change no state before its last
        `await`, since commands are applied meanwhile. It returns a `dead_letter` for a malformed
        record. If it raises, the runner tries the records singly, and sets aside any that fails.
        """

    def on_tick(self, tick: Tick) -> Step:
        """Act on the passing of time. It must not block.

        It is called about once a second, with or without records, and never during `process`.
        It is also called before any record is processed past a newly `delayed` key's.
        """


@runtime_checkable
class CommandProcessor(Processor, Protocol):
    """A processor that also takes the commands topic, which never waits behind the input."""

    def apply_commands(self, records: Sequence[Record]) -> Step:
        """Apply the partition's next commands, in the log's order. It must not block.

        It may be called while `process` is waiting. Each record comes in one written step only,
        but a client may have sent one command twice. It returns a `dead_letter` for a command
        that it refuses. The step's `oldest_needed` is ignored.
        """


class DeadLetter(Document):
    service: str
    reason: str
    time: datetime
    topic: str
    partition: int | None
    offset: int | None
    value_base64: str
    truncated: bool


def dead_letter(service: str, record: Record, reason: str) -> Output:
    """Set a record aside. One that never reached its topic has a negative offset."""
    letter = DeadLetter(
        service=service,
        reason=reason[:_MAX_REASON_LENGTH],
        time=utc(record.appended_ns),
        topic=record.topic.name,
        partition=record.partition if record.offset >= 0 else None,
        offset=record.offset if record.offset >= 0 else None,
        value_base64=b64encode(record.value[:_MAX_DEAD_VALUE_BYTES]).decode(),
        truncated=len(record.value) > _MAX_DEAD_VALUE_BYTES,
    )
    return Output(DEAD_LETTERS, record.key[:_MAX_DEAD_KEY_BYTES], letter.to_bytes())


def within_limit(service: str, outputs: Sequence[Output]) -> tuple[list[Output], list[Output]]:
    """Return the outputs with a dead letter in place of each that is too large, and those."""
    fitting, refused = [], []
    for output in outputs:
        if len(output.key) + len(output.value) + _FRAMING_BYTES <= MAX_RECORD_BYTES:
            fitting.append(output)
            continue
        refused.append(output)
        record = Record(output.topic, 0, -1, time.time_ns(), output.key, output.value)
        reason = f"it has {len(output.value)} bytes, and a record may have {MAX_RECORD_BYTES}"
        fitting.append(dead_letter(service, record, reason))
    return fitting, refused
