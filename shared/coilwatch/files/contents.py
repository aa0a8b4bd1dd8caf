"""What any format's reader gives: a file's channels, before they are sorted into kinds."""

from collections.abc import Callable
from dataclasses import dataclass

from coilwatch.sources import Channel, Kind, Samples


@dataclass(frozen=True, eq=False)
class Stream:
    """Channels that a file stores together, at one rate."""

    channels: tuple[Channel, ...]
    rate_hz: float | None
    length: int
    read: Callable[[int, int], Samples]
    """Gives the samples from a start up to an end, both within `length`."""


@dataclass(frozen=True)
class Contents:
    format: str
    streams: tuple[Stream, ...]
    line_hz: float | None = None
    kind: Kind | None = None
    heterodyned: bool = False
    lead_ns: int = 0

    @property
    def columns(self) -> list["Column"]:
        rows = ((stream, row) for stream in self.streams for row in range(len(stream.channels)))
        return [Column(number, stream, row) for number, (stream, row) in enumerate(rows, 1)]


@dataclass(frozen=True)
class Column:
    """One of a file's channels, and where its samples are."""

    number: int
    """From 1, in the order of the file."""
    stream: Stream
    row: int

    @property
    def channel(self) -> Channel:
        return self.stream.channels[self.row]

    @property
    def name(self) -> str:
        return self.channel.name or str(self.number)
