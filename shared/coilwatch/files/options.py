"""What a user, or a model, knows about a recording that its file may not say."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isfinite

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import check_line_hz
from coilwatch.signals.sources import Kind


@dataclass(frozen=True)
class Signal:
    kind: Kind
    channels: tuple[str, ...] = ()
    """Names, or numbers from 1. With none, every channel that can be of this kind."""

    @classmethod
    def parse(cls, text: str) -> "Signal":
        """Read `KIND` or `KIND=CHANNEL,CHANNEL`."""
        kind, equals, listed = text.partition("=")
        if kind.strip().lower() not in list(Kind):
            raise BadInputError(f"{kind!r} is no kind of signal; the kinds are {', '.join(Kind)}")
        channels = tuple(name.strip() for name in listed.split(",") if name.strip())
        if equals and not channels:
            raise BadInputError(f"{text!r} lists no channel; write {kind}=1,2 or only {kind}")
        return cls(Kind(kind.strip().lower()), channels)


@dataclass(frozen=True)
class ReadOptions:
    signals: tuple[Signal, ...] = ()
    line_hz: float | None = None
    rate_hz: float | None = None
    """For a file that states no rate."""
    heterodyned: bool = False
    unit: str = ""
    """For channels that state no unit."""
    fallback_kinds: tuple[Kind, ...] = ()
    fallback_line_hz: float | None = None

    def __post_init__(self) -> None:
        if self.line_hz is not None:
            check_line_hz(self.line_hz)
        if self.rate_hz is not None and not (isfinite(self.rate_hz) and self.rate_hz > 0):
            raise BadInputError(f"--rate is {self.rate_hz:g}; it must be above 0 Hz")

    def with_fallbacks(
        self, kinds: Iterable[Kind] = (), line_hz: float | None = None
    ) -> "ReadOptions":
        """Add what to assume where neither a flag nor the file says.

        `kinds` are those that a model takes. They settle a file's kind if there is just one.
        """
        return replace(self, fallback_kinds=tuple(dict.fromkeys(kinds)), fallback_line_hz=line_hz)
