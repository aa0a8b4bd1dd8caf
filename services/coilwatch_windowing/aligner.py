"""Decides when each window of a partition's assets is cut.

Where a window lies comes from its capture and the sample indexes alone. Arrival time decides only
how long to wait for what is missing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from math import inf

from coilwatch.signals.captures import Block, Capture
from coilwatch.signals.windows import Due
from coilwatch_windowing.buffers import Arrival, CaptureBuffer
from coilwatch_windowing.progress import CutProgress

_MAX_OPEN_CAPTURES = 512
"""Of one asset."""


@dataclass(frozen=True)
class BufferLimits:
    lateness_s: float = 10.0
    """How long a window waits after its first block, beyond that block's own length."""
    asset_bytes: int = 64 * 2**20
    partition_bytes: int = 128 * 2**20


class Aligner:
    def __init__(
        self, limits: BufferLimits, progress: Mapping[str, CutProgress] | None = None
    ) -> None:
        self._limits = limits
        self._progress = defaultdict(CutProgress, progress or {})
        self._changed: set[str] = set()
        self._buffers: dict[str, dict[str, CaptureBuffer]] = {}
        """By asset, then by capture key. Each holds at least one block."""
        self._next_deadline_ns: float = inf
        self.size_bytes = 0
        self.unused_blocks = 0
        self.cut_early: Counter[str] = Counter()
        """By asset: windows that a full buffer did not let wait. The caller clears it."""
        self._delayed: Set[str] = frozenset()

    @property
    def oldest_needed(self) -> int | None:
        return min((b.oldest.offset for b in self._open() if b.oldest), default=None)

    def add(self, block: Block, offset: int, now_ns: int, reread: bool = False) -> list[Due]:
        """Take one block, and return the windows that it completes."""
        progress = self._progress[block.asset]
        if reread and progress.is_superseded(block.capture, offset):
            return []
        earlier = progress.identified(block).capture
        if not reread and progress.note_opening(block, offset):
            self._changed.add(block.asset)
        block, windows = progress.identified(block), []
        # Its blocks cannot be told from the new capture's, so it waits for no more.
        while earlier.key != block.capture.key and (old := self._buffer_of(earlier)):
            windows += self._give_up(old)
        return windows + self._add(block, offset, now_ns, reread)

    def delay(self, assets: Set[str]) -> None:
        """Let nothing of these assets expire: their next blocks are in the log, unread."""
        if assets != self._delayed:
            self._delayed, self._next_deadline_ns = assets, -inf

    def _add(self, block: Block, offset: int, now_ns: int, reread: bool) -> list[Due]:
        capture = block.capture
        progress = self._progress[capture.asset]
        next_index = progress.next_index(capture)
        # A capture that is read again but not remembered was finished long ago.
        if next_index >= capture.windows or (reread and not progress.knows(capture)):
            self.unused_blocks += not reread
            return []
        buffer = self._buffer_of(capture) or CaptureBuffer(capture, next_index)
        size_before = buffer.size_bytes
        wait_s = self._limits.lateness_s + block.samples.shape[1] / block.source.rate_hz
        if not buffer.add(Arrival(block, offset, now_ns + round(wait_s * 1e9))):
            self.unused_blocks += not reread
            return []
        windows = buffer.cut_complete()
        self._settle(buffer, size_before)
        return windows + self._make_room(capture.asset) if buffer.oldest else windows

    def expire(self, now_ns: int) -> list[Due]:
        """Return the windows that have waited long enough, with defects for what they lack."""
        if now_ns < self._next_deadline_ns:
            return []
        windows = []
        waiting = [buffer for buffer in self._open() if buffer.capture.asset not in self._delayed]
        for buffer in waiting:
            while buffer.oldest and buffer.oldest.deadline_ns <= now_ns:
                windows += self._give_up(buffer)
        deadlines = (buffer.oldest.deadline_ns for buffer in waiting if buffer.oldest)
        self._next_deadline_ns = min(deadlines, default=inf)
        return windows

    def take_changed(self) -> dict[str, CutProgress]:
        """Return the progress that must be stored along with the windows returned so far."""
        changed, self._changed = self._changed, set()
        return {asset: self._progress[asset] for asset in sorted(changed)}

    def _make_room(self, asset: str) -> list[Due]:
        windows = []
        while crowded := self._crowded(asset):
            oldest = next(iter(self._buffers[crowded].values()))
            early = self._give_up(oldest)
            self.cut_early[crowded] += len(early)
            windows += early
        return windows

    def _crowded(self, asset: str) -> str | None:
        """Return the asset that must give up a window, for the buffers to keep their bounds."""
        if len(self._buffers.get(asset, ())) > _MAX_OPEN_CAPTURES:
            return asset
        if self._size_of(asset) > self._limits.asset_bytes:
            return asset
        if self.size_bytes > self._limits.partition_bytes:
            return max(self._buffers, key=self._size_of)
        return None

    def _size_of(self, asset: str) -> int:
        return sum(buffer.size_bytes for buffer in self._buffers.get(asset, {}).values())

    def _give_up(self, buffer: CaptureBuffer) -> list[Due]:
        size_before = buffer.size_bytes
        windows = buffer.give_up()
        self._settle(buffer, size_before)
        return windows

    def _settle(self, buffer: CaptureBuffer, size_before: int) -> None:
        capture = buffer.capture
        self.size_bytes += buffer.size_bytes - size_before
        progress = self._progress[capture.asset]
        noted = progress.unfinished.get(capture.key)
        buffers = self._buffers.setdefault(capture.asset, {})
        if noted is None or noted.next_index != buffer.next_index:
            progress.note(capture, buffer.next_index, buffers)
            self._changed.add(capture.asset)
        if buffer.oldest:
            buffers[capture.key] = buffer
            self._next_deadline_ns = min(self._next_deadline_ns, buffer.oldest.deadline_ns)
            return
        buffers.pop(capture.key, None)
        if not buffers:
            del self._buffers[capture.asset]

    def _buffer_of(self, capture: Capture) -> CaptureBuffer | None:
        return self._buffers.get(capture.asset, {}).get(capture.key)

    def _open(self) -> Iterator[CaptureBuffer]:
        return (buffer for buffers in self._buffers.values() for buffer in buffers.values())
