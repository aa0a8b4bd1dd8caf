"""`coilwatch.read` and `coilwatch.indicators`."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import describe
from coilwatch.features.condition_indicators import measure_all, typical
from coilwatch.files import ReadOptions, open_recording
from coilwatch.files.in_memory import recording_of
from coilwatch.indicator_words import words_of
from coilwatch.models.diagnosis import batches
from coilwatch.signals.recording import Recording
from coilwatch.signals.windows import Window

Readable = Recording | str | PathLike[str] | ArrayLike
"""A recording, or anything that `read` makes one of."""

_MOST_WINDOWS = 512
_WHOLE = (Recording, str, PathLike)


class Indicator(TypedDict):
    indicator: str
    kind: str
    channel: str
    quantity: str
    value: float
    unit: str
    meaning: str


def read(source: Readable, rate: float | None = None, **flags: Any) -> Recording:
    """Return the recording in a file or folder, or in an array, a dict of arrays or a DataFrame.

    The keywords are the commands' flags: `signal` (one, or a list), `line_hz`, `rate`, `unit`,
    `scale`, `heterodyned`, `delimiter`, `decimal`, `skip_rows`, `time_column` and `sheet`.
    Raises BadInputError, whose message names the cause and the flag that mends it.
    """
    return as_recording(source, ReadOptions.from_flags(rate=rate, **flags))


def as_recording(source: Readable, options: ReadOptions) -> Recording:
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | PathLike):
        return open_recording(Path(source), options)
    if isinstance(source, list | tuple) and source and isinstance(source[0], _WHOLE):
        raise BadInputError("a list of recordings was given for one. Pass each in its own call.")
    return recording_of(source, options)


def indicators(recording: Readable, **flags: Any) -> list[Indicator]:
    """Return a row for each condition indicator, which `pandas.DataFrame` takes as it is.

    A value is the median over the valid windows, of up to 512 that are spread over the recording.
    """
    recording = read(recording, **flags)
    windows = spread_windows(recording, _MOST_WINDOWS)
    values = typical(one for batch in batches(windows) for one in measure_all(batch))
    sources = recording.capture().sources
    return [_row(name, value, words_of(name, sources).unit) for name, value in values.items()]


def spread_windows(recording: Recording, most: int) -> Iterator[Window]:
    """Yield up to `most` windows, evenly from the first to the last."""
    count = recording.capture().windows
    return recording.windows(
        indexes=[round(n) for n in np.linspace(0, count - 1, min(count, most))]
    )


def _row(name: str, value: float, unit: str) -> Indicator:
    about = describe(name)
    return Indicator(
        indicator=name,
        kind=str(about.kind),
        channel=about.channel,
        quantity=about.quantity,
        value=value,
        unit=unit,
        meaning=about.meaning,
    )
