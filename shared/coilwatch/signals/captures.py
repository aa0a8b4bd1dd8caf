"""A capture is a stretch of one asset's sources on a common clock; a block is a piece of one."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from math import ceil

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import check_line_hz, count_windows, sample_at, shortest_capture_s
from coilwatch.signals.sources import Kind, Samples, Source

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


@dataclass(frozen=True, eq=False)
class Block:
    capture: Capture
    kind: Kind
    first_sample: int
    samples: Samples

    def __post_init__(self) -> None:
        if not 1 <= self.samples.size <= MAX_BLOCK_VALUES:
            raise BadInputError(
                f"the block holds {self.samples.size} values; 1 to {MAX_BLOCK_VALUES} are allowed"
            )
        if self.first_sample > ceil(sample_at(self.source, self.capture.duration_s)):
            raise BadInputError(
                f"the block starts at sample {self.first_sample}, after its capture's end"
            )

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
