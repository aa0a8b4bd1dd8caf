"""Holds one capture's blocks until the windows that need them are cut."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import takewhile
from math import floor

import numpy as np

from coilwatch.signals.captures import Block, Capture
from coilwatch.signals.recipe import CYCLES, GUARD_CYCLES, needed_samples
from coilwatch.signals.sources import Kind, Samples, Source
from coilwatch.signals.windows import Due

_BLOCK_OVERHEAD_BYTES = 600
"""What Python spends on a block besides its samples, so that tiny blocks are bounded too."""


@dataclass(frozen=True)
class Arrival:
    block: Block
    offset: int
    deadline_ns: int
    """When the windows that wait on other blocks to join this one are cut without them."""

    @property
    def size_bytes(self) -> int:
        return self.block.samples.nbytes + _BLOCK_OVERHEAD_BYTES


class _SourceBuffer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.needed = range(0)
        """The samples of the next window."""
        self.unbroken_to = 0
        self._joined: deque[Block] = deque()
        self._beyond_gap: list[tuple[int, int, Block]] = []

    def add(self, arrival: Arrival) -> None:
        heappush(self._beyond_gap, (arrival.block.first_sample, arrival.offset, arrival.block))
        self._join()

    def move_to(self, needed: range) -> None:
        self.needed = needed
        self.unbroken_to = max(self.unbroken_to, needed.start)
        self._join()
        while self._joined and self._joined[0].end_sample <= needed.start:
            self._joined.popleft()

    @property
    def first_held(self) -> int | None:
        if self._joined:
            return self._joined[0].first_sample
        return self._beyond_gap[0][0] if self._beyond_gap else None

    def held(self) -> list[Block]:
        """Return the blocks that the next window draws on."""
        stop = self.needed.stop
        joined = takewhile(lambda block: block.first_sample < stop, self._joined)
        return [*joined, *(block for first, _, block in self._beyond_gap if first < stop)]

    def _join(self) -> None:
        while self._beyond_gap and self._beyond_gap[0][0] <= self.unbroken_to:
            _, _, block = heappop(self._beyond_gap)
            if block.end_sample > self.unbroken_to:
                self._joined.append(block)
                self.unbroken_to = block.end_sample


class CaptureBuffer:
    """Cuts a capture's windows in order, each once."""

    def __init__(self, capture: Capture, next_index: int) -> None:
        self.capture = capture
        self.size_bytes = 0
        self._sources = {source.kind: _SourceBuffer(source) for source in capture.sources}
        self._arrivals: deque[Arrival] = deque()
        self._move_to(next_index)

    @property
    def finished(self) -> bool:
        return self.next_index >= self.capture.windows

    @property
    def oldest(self) -> Arrival | None:
        """The first to arrive of the blocks that a window still needs."""
        return self._arrivals[0] if self._arrivals else None

    def add(self, arrival: Arrival) -> bool:
        """Keep a block, and tell whether it was of any use."""
        buffer = self._sources[arrival.block.kind]
        if arrival.block.end_sample <= buffer.unbroken_to:
            return False
        buffer.add(arrival)
        self._arrivals.append(arrival)
        self.size_bytes += arrival.size_bytes
        return True

    def cut_complete(self) -> list[Due]:
        windows = []
        buffers = self._sources.values()
        while not self.finished and all(b.unbroken_to >= b.needed.stop for b in buffers):
            windows.append(self._cut())
        return windows

    def give_up(self) -> list[Due]:
        """Cut the next window without what it lacks, or pass over those that have no sample."""
        first = min(self._first_window_with_samples(b) for b in self._sources.values())
        if first > self.next_index:
            self._move_to(first)
            return self.cut_complete()
        return [self._cut(), *self.cut_complete()]

    def _first_window_with_samples(self, buffer: _SourceBuffer) -> int:
        if (sample := buffer.first_held) is None:
            return self.capture.windows
        offset_s = sample / buffer.source.rate_hz - buffer.source.lead_ns / 1e9
        return floor((offset_s * self.capture.line_hz - 2 * GUARD_CYCLES) / CYCLES)

    def _cut(self) -> Due:
        held = {kind: buffer.held() for kind, buffer in self._sources.items()}
        due = Due(self.capture, self.next_index, partial(_read, self.capture, held))
        self._move_to(self.next_index + 1)
        return due

    def _move_to(self, index: int) -> None:
        self.next_index = index
        if self.finished:
            self._arrivals.clear()
            self.size_bytes = 0
            return
        for buffer in self._sources.values():
            buffer.move_to(needed_samples(buffer.source, index, self.capture.line_hz))
        while self._arrivals and not self._is_needed(self._arrivals[0].block):
            self.size_bytes -= self._arrivals.popleft().size_bytes

    def _is_needed(self, block: Block) -> bool:
        return block.end_sample > self._sources[block.kind].needed.start


def _read(capture: Capture, held: dict[Kind, list[Block]], kind: Kind, span: range) -> Samples:
    match held[kind]:
        case [only] if only.first_sample <= span.start and span.stop <= only.end_sample:
            return only.values(span.start - only.first_sample, span.stop - only.first_sample)
    samples = np.full((len(capture.source(kind).channels), len(span)), np.nan, np.float32)
    for block in held[kind]:
        start, end = max(block.first_sample, span.start), min(block.end_sample, span.stop)
        if start < end:
            part = block.values(start - block.first_sample, end - block.first_sample)
            samples[:, start - span.start : end - span.start] = part
    return samples
