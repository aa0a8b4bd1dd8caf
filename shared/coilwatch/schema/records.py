"""What a stream processor takes and returns. Nothing here knows a Kafka client."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol, runtime_checkable

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document, utc
from coilwatch.schema.topics import DEAD_LETTERS, Topic

_MAX_DEAD_VALUE_BYTES = 2 * 2**20
_MAX_DEAD_KEY_BYTES = 512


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


class Processor(Protocol):
    """The work on one partition."""

    async def process(self, records: Sequence[Record]) -> Step:
        """Take the next records. Change no state until the last `await` is past."""

    def idle(self, log_time_ns: int | None) -> Step:
        """Let time pass. The broker's time is given only while nothing is left to read."""


@runtime_checkable
class Commandable(Protocol):
    """A processor that also takes commands, which may come while `process` is waiting."""

    def obey(self, records: Sequence[Record]) -> Step: ...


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
        reason=reason,
        time=utc(record.appended_ns),
        topic=record.topic.name,
        partition=record.partition if record.offset >= 0 else None,
        offset=record.offset if record.offset >= 0 else None,
        value_base64=b64encode(record.value[:_MAX_DEAD_VALUE_BYTES]).decode(),
        truncated=len(record.value) > _MAX_DEAD_VALUE_BYTES,
    )
    return Output(DEAD_LETTERS, record.key[:_MAX_DEAD_KEY_BYTES], letter.to_bytes())
