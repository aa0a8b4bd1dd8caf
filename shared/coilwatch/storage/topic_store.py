"""How the console and the admin commands use the topics, wherever they are kept."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, Self

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from concurrent.futures import Future

    from coilwatch.schema.records import Output, Record
    from coilwatch.schema.topics import Topic


class RecordReader(Protocol):
    """Returns each committed record once, from a topic's start. One thread uses it at a time.

    Any method may block, and raises `UnavailableError` if the store cannot be read.
    """

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def close(self) -> None: ...

    def offsets(self, topic: Topic) -> dict[int, range]:
        """Return the offsets that each partition holds. Not every one of them is a record's."""

    def seek(self, topic: Topic, partition: int, offset: int) -> None:
        """Go on from an offset, or from the partition's start if that offset has expired."""

    def skip_to_end(self, topic: Topic, keep: int = 0) -> None:
        """Pass over all but the last offsets of each partition."""

    def read_to_end(self, *topics: Topic, partition: int | None = None) -> Iterator[Record]:
        """Yield records, each partition's in order, at least until the topics' present ends."""

    def poll(self, topics: Sequence[Topic], timeout_s: float) -> list[Record]:
        """Return the next records of any of the topics, or none if none comes in that time."""

    def follow(self, topic: Topic, for_s: float) -> Iterator[Record]:
        """Yield the topic's next records as they come, for that long."""


class RecordWriter(Protocol):
    """Appends records. Any thread may call it, and a call may block for seconds."""

    def publish(self, output: Output) -> Future[None]:
        """Return a future that ends once the record is safe, or with `UnavailableError`."""

    def publish_all(self, outputs: Iterable[Output]) -> None:
        """Return once all are safe. After an `UnavailableError` any of them may be stored."""

    def close(self) -> None: ...


class TopicStore(Protocol):
    """Making one connects to nothing. Its methods block, and raise `UnavailableError`."""

    @property
    def name(self) -> str:
        """Where the topics are, for a message."""

    def identity(self) -> str:
        """Return a text that differs between installations, and stays the same in each."""

    def partitions(self) -> int:
        """Check that every topic is there, and return the partition count that they share."""

    def reader(self, wait_ms: int = 50) -> RecordReader:
        """A larger `wait_ms` makes following a quiet topic cheaper."""

    def publisher(self) -> RecordWriter: ...
