"""Picks the reader for a file, by its first bytes and else by its name."""

import logging
import re
from dataclasses import replace
from math import inf, isclose
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats import exported_windows
from coilwatch.files.formats.comtrade import companion, read_comtrade
from coilwatch.files.formats.delimited.reader import read_text
from coilwatch.files.formats.numpy_arrays import read_npy, read_npz
from coilwatch.files.formats.tdms import read_tdms
from coilwatch.files.formats.uff import read_uff
from coilwatch.files.formats.wav import read_wav

log = logging.getLogger(__name__)

_SOUND = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC")
_UFF = re.compile(rb"\s*    -1 *\r?\n {1,5}\d{1,4}b?\s")
_SAME_RATE = 2e-3


def read_contents(path: Path, rate_hz: float | None = None) -> Contents:
    """Return what a file holds. `rate_hz` applies to the channels whose rate it does not state."""
    try:
        contents = _read(path, rate_hz)
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror or error}") from error
    if not (streams := [stream for stream in contents.streams if stream.length > 0]):
        raise BadInputError(f"{path} holds no samples")
    return replace(contents, streams=tuple(_rated(path, stream, rate_hz) for stream in streams))


def _read(path: Path, rate_hz: float | None) -> Contents:
    path.stat()
    if not path.is_file():  # a pipe would hang, and could not be read twice
        raise BadInputError(f"{path} is not a regular file. Save the recording to one.")
    with path.open("rb") as file:
        start = file.read(256)
    suffix = path.suffix.lower()
    if not start:
        raise BadInputError(f"{path} is empty")
    if suffix == exported_windows.SUFFIX:
        raise exported_windows.holds_no_samples(path)
    if start.startswith(_SOUND) or suffix == ".wav":
        return read_wav(path)
    if start.startswith(b"TDSm") or suffix == ".tdms":
        return read_tdms(path, rate_hz)
    if start.startswith(b"\x93NUMPY") or suffix == ".npy":
        return read_npy(path, rate_hz)
    if suffix == ".npz":
        return read_npz(path, rate_hz)
    if suffix in (".cfg", ".cff"):
        return read_comtrade(path, rate_hz)
    if suffix == ".dat" and (configuration := companion(path, ".cfg")):
        return read_comtrade(configuration, rate_hz)
    if suffix in (".uff", ".uff58", ".unv") or _UFF.match(start):
        return read_uff(path, rate_hz)
    return read_text(path, rate_hz)


def _rated(path: Path, stream: Stream, rate_hz: float | None) -> Stream:
    if stream.rate_hz is None:
        return replace(stream, rate_hz=rate_hz)
    if not 0 < stream.rate_hz < inf:
        raise BadInputError(f"{path} is damaged: it gives a sample rate of {stream.rate_hz:g} Hz")
    if rate_hz and not isclose(rate_hz, stream.rate_hz, rel_tol=_SAME_RATE):
        log.warning("%s states a rate of %.7g Hz, so --rate is not used", path, stream.rate_hz)
    return stream
