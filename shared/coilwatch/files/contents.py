"""What any format's reader gives: a file's channels, before they are sorted into kinds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from coilwatch.signals.sources import Channel, Kind, Samples


def as_samples(values: ArrayLike) -> Samples:
    """Narrow to 32 bits. What overflows becomes infinite, which a window reports as a defect."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, np.float32)


@dataclass(frozen=True, eq=False)
class Stream:
    """Channels that a file stores together, at one rate."""

    channels: tuple[Channel, ...]
    rate_hz: float | None
    length: int
    read: Callable[[int, int], Samples]
    """Gives the samples from a start up to a later end, both within `length`."""
    start_s: float | None = None
    """On a clock that the file's streams share, which may be Unix time."""

    @classmethod
    def of(
        cls, channels: tuple[Channel, ...], rate_hz: float | None, values: ArrayLike
    ) -> "Stream":
        samples = np.atleast_2d(as_samples(values))
        return cls(channels, rate_hz, samples.shape[1], lambda start, end: samples[:, start:end])

    def times(self, factor: ArrayLike) -> "Stream":
        """Return the stream multiplied by a number, or by a column with one for each channel."""
        factors = np.asarray(factor, np.float64)

        def read(start: int, end: int) -> Samples:
            with np.errstate(all="ignore"):
                return as_samples(self.read(start, end) * factors)

        return replace(self, read=read)


@dataclass(frozen=True)
class Contents:
    format: str
    streams: tuple[Stream, ...]
    line_hz: float | None = None
    kind: Kind | None = None
    """The kind that the file states for all its channels."""
    heterodyned: bool = False
    lead_ns: int = 0
    likely_kind: Kind | None = None
    """The kind that the format suggests, where nothing else does."""
    start: datetime | None = None
    ratios: tuple[float, ...] = ()
    """For each channel, what turns its values into those on an instrument transformer's primary."""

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
