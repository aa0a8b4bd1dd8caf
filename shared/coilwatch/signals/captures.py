"""A capture is a stretch of one asset's sources on a common clock; a block is a piece of one."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from math import ceil, isfinite
from typing import cast

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import check_line_hz, count_windows, sample_at, shortest_capture_s
from coilwatch.signals.sources import Kind, Samples, Source

Counts = NDArray[np.int16] | NDArray[np.uint16]

MAX_NAME_LENGTH = 128
MAX_CAPTURE_S = 7 * 86_400
MAX_LEAD_S = 60
MAX_BLOCK_VALUES = 200_000
"""800 kB of samples, which with its header fits a broker's default record size."""
MAX_CLOCK_AHEAD_S = 300


def is_name(text: str) -> bool:
    return 1 <= len(text) <= MAX_NAME_LENGTH and text.isprintable()


def check_name(what: str, name: str) -> None:
    if not is_name(name):
        raise BadInputError(
            f"{what} {name[:40]!r} must be 1 to {MAX_NAME_LENGTH} printable characters"
        )


def check_clock(time_ns: int, now_ns: int) -> None:
    """Refuse data from the future. Old data is only late."""
    if (ahead_s := (time_ns - now_ns) / 1e9) > MAX_CLOCK_AHEAD_S:
        raise BadInputError(
            f"the data is dated {ahead_s:.0f} s in the future, and at most "
            f"{MAX_CLOCK_AHEAD_S} s is allowed; set the sender's clock"
        )


def stable_id(*parts: object) -> str:
    """Return a short id that the same parts give in every process."""
    return blake2b("\0".join(map(str, parts)).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Capture:
    asset: str
    id: str
    origin_ns: int
    """Unix time from which all the sources are running."""
    duration_ns: int
    line_hz: float
    sources: tuple[Source, ...]
    backfill: bool = False
    """History that is sent for the record, and raises no alarm."""

    def __post_init__(self) -> None:
        check_name("the asset name", self.asset)
        check_name("the capture id", self.id)
        check_line_hz(self.line_hz)
        kinds = [source.kind for source in self.sources]
        if not kinds or len(set(kinds)) < len(kinds):
            raise BadInputError("a capture must list one or more sources, each of another kind")
        if self.origin_ns <= 0:
            raise BadInputError("the capture has no origin time")
        if self.windows == 0 or self.duration_s > MAX_CAPTURE_S:
            raise BadInputError(
                f"the capture lasts {self.duration_s:.6g} s; at {self.line_hz:g} Hz it must last "
                f"from {shortest_capture_s(self.line_hz):.3f} s to {MAX_CAPTURE_S // 86_400} days"
            )
        if not all(0 <= source.lead_ns <= MAX_LEAD_S * 10**9 for source in self.sources):
            raise BadInputError(f"a source must start 0 to {MAX_LEAD_S} s before the origin")

    @property
    def duration_s(self) -> float:
        return self.duration_ns / 1e9

    @cached_property
    def windows(self) -> int:
        return count_windows(self.duration_s, self.line_hz)

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two descriptions of a capture that disagree in anything."""
        sources = (source.fingerprint for source in self.sources)
        return stable_id(self.key, self.duration_ns, self.line_hz, self.backfill, *sources)

    @cached_property
    def key(self) -> str:
        """Tells this capture from the asset's others, even if a restarted sender reuses its id."""
        return stable_id(self.asset, self.id, self.origin_ns)

    def source(self, kind: Kind) -> Source:
        for source in self.sources:
            if source.kind is kind:
                return source
        raise BadInputError(f"the capture lists no {kind} source")


@dataclass(frozen=True)
class Scaling:
    """Takes a converter's counts to samples. Each field has one value, or one for each channel."""

    scales: tuple[float, ...]
    offsets: tuple[float, ...] = ()

    def apply(self, counts: Counts) -> Samples:
        samples = counts.astype(np.float32, order="C")
        # What overflows is a defect of its window.
        with np.errstate(over="ignore"):
            samples *= np.array(self.scales, np.float32)[:, None]
            if self.offsets:
                samples += np.array(self.offsets, np.float32)[:, None]
        return samples

    def check(self, channels: int) -> None:
        if len(self.scales) not in (1, channels) or len(self.offsets) not in (0, 1, channels):
            raise BadInputError(
                f"the counts of {channels} channel(s) have {len(self.scales)} scale(s) and "
                f"{len(self.offsets)} offset(s); give one scale for all of them, or one for each"
            )
        if not all(self.scales) or not isfinite(sum(self.scales + self.offsets)):
            raise BadInputError("a scale must be finite and not 0, and an offset finite")


@dataclass(frozen=True, eq=False)
class Block:
    capture: Capture
    kind: Kind
    first_sample: int
    samples: Samples | Counts
    """(channels, samples). They are counts if there is a scaling."""
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        if self.scaling:
            self.scaling.check(len(self.samples))
        if not 1 <= self.samples.size <= MAX_BLOCK_VALUES:
            raise BadInputError(
                f"the block holds {self.samples.size} values; 1 to {MAX_BLOCK_VALUES} are allowed"
            )
        if self.first_sample > ceil(sample_at(self.source, self.capture.duration_s)):
            raise BadInputError(
                f"the block starts at sample {self.first_sample}, after its capture's end"
            )

    def values(self, start: int, stop: int) -> Samples:
        """Return a stretch in the channels' units. It is counted from the block's own start."""
        part = self.samples[:, start:stop]
        return self.scaling.apply(cast(Counts, part)) if self.scaling else cast(Samples, part)

    @property
    def source(self) -> Source:
        return self.capture.source(self.kind)

    @property
    def end_sample(self) -> int:
        return self.first_sample + int(self.samples.shape[1])

    @property
    def asset(self) -> str:
        return self.capture.asset

    @property
    def time_ns(self) -> int:
        """When its first sample was taken."""
        source = self.source
        start_ns = self.capture.origin_ns - source.lead_ns
        return start_ns + round(self.first_sample / source.rate_hz * 1e9)


@dataclass(frozen=True, eq=False)
class Burst:
    """Blocks of one capture that travel as one message and one record."""

    blocks: tuple[Block, ...]

    def __post_init__(self) -> None:
        if not self.blocks or len({block.kind for block in self.blocks}) < len(self.blocks):
            raise BadInputError("a burst must hold one or more blocks, each of another kind")

    @property
    def capture(self) -> Capture:
        return self.blocks[0].capture

    @property
    def asset(self) -> str:
        return self.capture.asset

    @property
    def time_ns(self) -> int:
        """When the latest of its blocks began."""
        return max(block.time_ns for block in self.blocks)


def blocks_in(item: Block | Burst) -> tuple[Block, ...]:
    return item.blocks if isinstance(item, Burst) else (item,)
