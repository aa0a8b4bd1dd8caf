"""What a user, or a model, knows about a recording that its file may not say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isfinite

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import check_line_hz
from coilwatch.signals.sources import Kind

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "point": "."}
"""Delimiters and decimal marks, by the names that the flags take and `inspect` shows."""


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
    heterodyned: bool = False
    unit: str = ""
    """For channels that state no unit, or with `scale` for all."""
    fallback_kinds: tuple[Kind, ...] = ()
    fallback_line_hz: float | None = None
    delimiter: str | None = None
    """One character. A space stands for any run of white space."""
    decimal: str | None = None
    """A point or a comma. The other one then groups thousands."""
    skip_rows: int | None = None
    """The lines at the top of a text file or a sheet that are passed over unread."""
    time_column: str | None = None
    """A name, a number from 1, or `none`."""
    scale: float | None = None
    sheet: str | None = None
    overrides_rate: bool = True
    """Without it, `rate_hz` is only for the channels whose file states no rate."""

    @classmethod
    def from_flags(
        cls,
        *,
        signal: str | Iterable[str] = (),
        line_hz: float | None = None,
        rate: float | None = None,
        heterodyned: bool = False,
        unit: str = "",
        scale: float | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        skip_rows: int | None = None,
        time_column: str | int | None = None,
        sheet: str | int | None = None,
    ) -> "ReadOptions":
        """Take the options as the commands' flags name and spell them."""
        return cls(
            tuple(map(Signal.parse, [signal] if isinstance(signal, str) else signal or ())),
            line_hz,
            rate,
            heterodyned,
            (unit or "").strip(),
            delimiter=delimiter and MARKS.get(delimiter.lower().replace("\\t", "tab"), delimiter),
            decimal=decimal and MARKS.get(decimal.lower(), decimal),
            skip_rows=skip_rows,
            time_column=None if time_column is None else str(time_column),
            scale=scale,
            sheet=None if sheet is None else str(sheet),
        )

    def __post_init__(self) -> None:
        if self.line_hz is not None:
            check_line_hz(self.line_hz)
        if self.rate_hz is not None and not (isfinite(self.rate_hz) and self.rate_hz > 0):
            raise BadInputError(f"--rate is {self.rate_hz:g}; it must be above 0 Hz")
        if self.scale is not None and not (isfinite(self.scale) and self.scale):
            raise BadInputError(f"--scale is {self.scale:g}; it must be a number other than 0")
        if self.delimiter is not None and not re.fullmatch(r'[^\w"\r\n.+-]', self.delimiter):
            raise BadInputError(
                f"--delimiter is {self.delimiter!r}; give one character such as ';', tab or space"
            )
        if self.decimal not in (None, ".", ","):
            raise BadInputError(f"--decimal is {self.decimal!r}; give point or comma")
        if (self.skip_rows or 0) < 0:
            raise BadInputError(f"--skip-rows is {self.skip_rows}; it must be 0 or more")

    def with_fallbacks(
        self, kinds: Iterable[Kind] = (), line_hz: float | None = None
    ) -> "ReadOptions":
        """Add what to assume where neither a flag nor the file says.

        `kinds` are those that a model takes. They settle a file's kind if there is just one.
        """
        return replace(self, fallback_kinds=tuple(dict.fromkeys(kinds)), fallback_line_hz=line_hz)
