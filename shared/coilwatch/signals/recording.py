"""A recording: one asset's sources over one stretch of time, from a file or from the simulator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from heapq import merge
from math import ceil

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.signals.captures import MAX_BLOCK_VALUES, Block, Capture
from coilwatch.signals.recipe import count_windows, sample_at, shortest_capture_s
from coilwatch.signals.sources import Kind, Samples, Source
from coilwatch.signals.windows import Due, Window, cut_windows

BLOCK_S = 0.25


@dataclass(frozen=True)
class Track:
    """One source's samples, read a stretch at a time so that a long file never fills memory."""

    source: Source
    length: int
    read: Callable[[int, int], Samples]
    """Gives the samples from a start up to an end, both within `length`."""

    @classmethod
    def of(cls, source: Source, samples: Samples) -> "Track":
        values = np.asarray(samples, np.float32)
        return cls(source, values.shape[1], lambda start, end: values[:, start:end])

    @property
    def duration_s(self) -> float:
        return self.length / self.source.rate_hz - self.source.lead_ns / 1e9


@dataclass(frozen=True)
class Recording:
    name: str
    line_hz: float
    tracks: Mapping[Kind, Track]
    start: datetime | None = field(default=None, kw_only=True)
    """When it was taken, if its file says. It is naive where the file gives no time zone."""
    warnings: tuple[str, ...] = field(default=(), kw_only=True)
    """What its reader had to tell: samples that are lost, columns left out, units not known."""
    damaged: bool = field(default=False, kw_only=True)
    """Samples are lost or unreadable, as they are in a file that is still being written."""

    @property
    def duration_s(self) -> float:
        """How long all the sources run together."""
        return min(track.duration_s for track in self.tracks.values())

    def capture(self, asset: str = "file", origin_ns: int = 1, backfill: bool = False) -> Capture:
        if count_windows(self.duration_s, self.line_hz) == 0:
            raise BadInputError(
                f"{self.name} lasts {self.duration_s:.4g} s, and one window at {self.line_hz:g} Hz "
                f"needs {shortest_capture_s(self.line_hz):.3f} s. Record for longer."
            )
        sources = tuple(self.tracks[kind].source for kind in Kind if kind in self.tracks)
        duration_ns = ceil(self.duration_s * 1e9)
        return Capture(
            asset, str(origin_ns), origin_ns, duration_ns, self.line_hz, sources, backfill
        )

    def windows(
        self, capture: Capture | None = None, indexes: Iterable[int] | None = None
    ) -> Iterator[Window]:
        """Cut every window, or those that `indexes` names, just as the services would."""
        capture = capture or self.capture()
        chosen = range(capture.windows) if indexes is None else indexes
        yield from cut_windows(Due(capture, index, self._read) for index in chosen)

    def blocks(self, capture: Capture, block_s: float = BLOCK_S) -> Iterator[tuple[float, Block]]:
        """Yield the blocks in the order in which they fill, each with its end from the origin."""
        sources = (self._blocks_of(source, capture, block_s) for source in capture.sources)
        return merge(*sources, key=lambda timed: timed[0])

    def _blocks_of(
        self, source: Source, capture: Capture, block_s: float
    ) -> Iterator[tuple[float, Block]]:
        track = self.tracks[source.kind]
        length = min(track.length, ceil(sample_at(source, capture.duration_s)))
        step = min(ceil(block_s * source.rate_hz), MAX_BLOCK_VALUES // len(source.channels))
        for start in range(0, length, step):
            end = min(start + step, length)
            block = Block(capture, source.kind, start, track.read(start, end))
            yield end / source.rate_hz - source.lead_ns / 1e9, block

    def _read(self, kind: Kind, span: range) -> Samples:
        track = self.tracks[kind]
        samples = track.read(span.start, min(span.stop, track.length))
        if short := len(span) - samples.shape[1]:
            return np.pad(samples, ((0, 0), (0, short)), constant_values=np.nan)
        return samples
