"""`coilwatch.learn`, and the file that holds a baseline."""

from collections import deque
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from coilwatch.api.reading import Readable, read, spread_windows
from coilwatch.api.resolution import coarse_channels
from coilwatch.api.result import DefectCounter
from coilwatch.baseline import recordings as detector
from coilwatch.baseline.recordings import BaselineFile
from coilwatch.errors import BadInputError
from coilwatch.files.input_file import InputFile
from coilwatch.files.outputs import check_output, write_output
from coilwatch.signals.recording import Recording

_CHECKED_WINDOWS = 8
_LARGEST_BYTES = 16 << 20
"""Several times what sixteen channels of each kind make."""


def learn(
    recordings: Iterable[Readable] | Recording | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    **flags: Any,
) -> BaselineFile:
    """Return the baseline of one healthy asset, and write it to `out` if that is given.

    Recordings from several days and loads make the most sensitive one. `flags` are those of `read`.
    Only an earlier baseline is written over.
    """
    if isinstance(recordings, Recording | str | PathLike):
        recordings = [recordings]
    if out is not None:
        check_output(Path(out), lambda path: bool(read_baseline(path)), what="baseline")
    defects, starts = DefectCounter(), []

    def checked(recording: Recording) -> Recording:
        deque(defects.counting(spread_windows(recording, _CHECKED_WINDOWS)), maxlen=0)
        coarse_channels(recording)
        starts.append(recording.start)
        return recording

    try:
        baseline = detector.learn(checked(read(one, **flags)) for one in recordings)
    except BadInputError as error:
        raise BadInputError(" ".join([str(error), *_sentences(defects)])) from error
    days = sorted(start.date() for start in starts if start)
    baseline.left_out[:0] = _sentences(defects)
    baseline.recordings, baseline.days = len(starts), days[:1] + days[-1:]
    if out is not None:
        write_output(Path(out), baseline.to_bytes())
    return baseline


def _sentences(defects: DefectCounter) -> list[str]:
    return [f"{one.words} of those checked." for one in defects.found()]


def read_baseline(path: Path) -> BaselineFile:
    data = InputFile.at(path).read(0, _LARGEST_BYTES)
    try:
        return BaselineFile.from_bytes(data)
    except BadInputError as error:
        raise BadInputError(f"{path} is {error}. Make one with `coilwatch learn`.") from error
