"""How far a partition's input has been processed. Stored with the state, it never expires."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from coilwatch.schema.documents import Document
from coilwatch.schema.records import Loss, Record

POSITION_KEY = b"\0position"
"""In the state topic. No asset's name starts with a NUL."""

_LOSSES_KEPT = 3
"""They must fit the 4,096 bytes that a broker allows for an offset's metadata."""


@dataclass(frozen=True)
class Cursor:
    next: int = 0
    """Every record before this offset has been dealt with."""
    latest_ns: int | None = None
    """The latest append time among them. A later record before `next` shows a rewritten log."""

    def after(self, records: Sequence[Record]) -> Self:
        latest_ns = max(self.latest_ns or 0, *(record.appended_ns for record in records))
        return replace(self, next=max(self.next, records[-1].offset + 1), latest_ns=latest_ns)


class Delay(NamedTuple):
    """The offsets of one asset's records that were passed over."""

    next: int
    last_backfill: int
    last: int


@dataclass(frozen=True)
class Backlog:
    """The records that were passed over, so that a backfill does not hold up other assets.

    An asset's records stay in order: once one is passed over, so are all until it has caught up.
    """

    delays: dict[str, Delay] = field(default_factory=dict)
    """By the record's key, in hex."""

    @property
    def keys(self) -> frozenset[bytes]:
        return frozenset(map(bytes.fromhex, self.delays))

    def holds(self, record: Record) -> bool:
        delay = self.delays.get(record.key.hex())
        return delay is not None and delay.next <= record.offset <= delay.last

    def divert(
        self, records: Sequence[Record], is_backfill: Callable[[Record], bool], is_busy: bool
    ) -> tuple["Backlog", list[Record]]:
        """Return the backlog with the records that must wait, and the records to process now."""
        delays, live = dict(self.delays), []
        for record in records:
            key, offset = record.key.hex(), record.offset
            if record.reread:
                live += [] if self.holds(record) else [record]
            elif delay := delays.get(key):
                last_backfill = offset if is_backfill(record) else delay.last_backfill
                delays[key] = Delay(delay.next, last_backfill, offset)
            elif is_busy and is_backfill(record):
                delays[key] = Delay(offset, offset, offset)
            else:
                live.append(record)
        return Backlog(delays), live

    def due(self) -> "Backlog":
        """Return the part to read next. Assets with only live records left go first."""
        live = {key: d for key, d in self.delays.items() if d.next > d.last_backfill}
        return Backlog(live) if live else self

    @property
    def offsets(self) -> range:
        delays = self.delays.values()
        return range(min(delay.next for delay in delays), max(delay.last for delay in delays) + 1)

    def advance(self, keys: Collection[str], to: int) -> "Backlog":
        """Return what is left once the records of these keys before an offset are processed."""
        moved = {key: self.delays[key] for key in keys if key in self.delays}
        delays = self.delays | {key: d._replace(next=max(d.next, to)) for key, d in moved.items()}
        return Backlog({key: delay for key, delay in delays.items() if delay.next <= delay.last})

    def before(self, end: int) -> "Backlog":
        kept = ((key, delay) for key, delay in self.delays.items() if delay.next < end)
        return Backlog({key: d._replace(last=min(d.last, end - 1)) for key, d in kept})


@dataclass(frozen=True)
class Position:
    rewind: int = 0
    """Where the next owner starts to read, to fill the processor's buffers again."""
    input: Cursor = Cursor()
    commands: Cursor = Cursor()
    backlog: Backlog = field(default_factory=Backlog)
    set_aside: tuple[int, ...] = ()
    """Offsets of the input, from `rewind` on, that no processor may be given."""
    losses: tuple[Loss, ...] = ()
    """This service's latest."""
    upstream_losses: tuple[Loss, ...] = ()
    """The upstream service's latest, when last seen."""
    unreported: tuple[Loss, ...] = ()
    """Those that the processor has yet to be told of."""
    writes: int = 0
    """How many transactions have written it."""
    writer: str | None = None
    """The name of the worker's transactional producer, which the next owner must fence."""
    version: int = 1

    def with_loss(self, loss: Loss) -> Self:
        losses, unreported = (*self.losses, loss), (*self.unreported, loss)
        return replace(self, losses=losses[-_LOSSES_KEPT:], unreported=unreported[-100:])

    def with_upstream(self, losses: Sequence[Loss]) -> Self:
        new = tuple(loss for loss in losses if loss not in self.upstream_losses)
        if not new:
            return self
        return replace(self, upstream_losses=tuple(losses), unreported=self.unreported + new)

    def to_bytes(self) -> bytes:
        return _POSITION.dump_json(self)

    @staticmethod
    def from_bytes(data: bytes) -> "Position | None":
        try:
            return _POSITION.validate_json(data)
        except ValidationError:
            return None


_POSITION = TypeAdapter(Position)


class Progress(Document):
    """What a worker tells others of a partition, as the metadata of its group's offset.

    It is written with each transaction, and at least every ten seconds.
    """

    time: AwareDatetime
    behind_ns: int
    processed: int
    delayed_assets: int
    writes: int
    writer: str | None = None
    losses: Sequence[Loss]

    @classmethod
    def from_metadata(cls, metadata: str) -> Self | None:
        try:
            return cls.model_validate_json(metadata)
        except ValidationError:
            return None
