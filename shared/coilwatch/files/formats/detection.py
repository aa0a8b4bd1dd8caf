"""Picks the reader for a file, by its first bytes and else by its name."""

import re
from collections.abc import Callable
from dataclasses import replace
from math import inf, isclose

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats import converted, exported_windows
from coilwatch.files.formats.audio import is_audio, read_audio
from coilwatch.files.formats.comtrade import is_comtrade, read_comtrade
from coilwatch.files.formats.delimited.reader import read_text
from coilwatch.files.formats.hdf5 import is_hdf5, read_hdf5
from coilwatch.files.formats.mat import read_mat
from coilwatch.files.formats.numpy_arrays import read_npy, read_npz
from coilwatch.files.formats.parquet import is_parquet
from coilwatch.files.formats.tdms import read_tdms
from coilwatch.files.formats.uff import read_uff
from coilwatch.files.formats.workbook import is_workbook
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions

Reader = Callable[[InputFile, ReadOptions], Contents]

_UFF = re.compile(rb"\s*    -1 *\r?\n {1,5}\d{1,4}b?\s")
_SAME_RATE = 2e-3


def read_contents(file: InputFile, options: ReadOptions) -> Contents:
    with file.reading():
        contents = _reader_for(file, options)(file, options)
    return apply_options(file, contents, options)


def apply_options(file: InputFile, contents: Contents, options: ReadOptions) -> Contents:
    if not (streams := [stream for stream in contents.streams if stream.length > 0]):
        raise BadInputError(f"{file} holds no samples")
    # Where some channels have no rate, it is those that --rate is meant for.
    overrides = options.overrides_rate and all(stream.rate_hz is not None for stream in streams)
    streams = [_rated(file, stream, options.rate_hz, overrides) for stream in streams]
    if options.scale is not None:
        streams = [stream.times(options.scale) for stream in streams]
    return replace(contents, streams=tuple(streams))


def _reader_for(file: InputFile, options: ReadOptions) -> Reader:
    start, suffix = file.start, file.suffix
    if suffix == exported_windows.SUFFIX:
        raise exported_windows.holds_no_samples(file.path)
    readers: list[tuple[object, Reader]] = [
        (is_audio(file), read_audio),
        (start.startswith(b"TDSm") or suffix == ".tdms", read_tdms),
        (start.startswith(b"\x93NUMPY") or suffix == ".npy", read_npy),
        (suffix == ".npz", read_npz),
        (is_hdf5(file) or suffix in (".h5", ".hdf5"), read_hdf5),
        (start.startswith(b"MATLAB 5") or suffix == ".mat", read_mat),
        (is_workbook(file), converted.read_workbook),
        (is_parquet(file), converted.read_parquet),
        (is_comtrade(file, options), read_comtrade),
        (suffix in (".uff", ".uff58", ".unv") or _UFF.match(start), read_uff),
    ]
    if reader := next((reader for fits, reader in readers if fits), None):
        return reader
    file.notes.guesses["encoding"] = file.encoding.replace("_", "-")
    return converted.read_utf16 if file.encoding == "utf_16" else read_text


def _rated(file: InputFile, stream: Stream, rate_hz: float | None, overrides: bool) -> Stream:
    stated_hz = stream.rate_hz
    if rate_hz and stated_hz is not None and not isclose(rate_hz, stated_hz, rel_tol=_SAME_RATE):
        outcome = f"going by --rate {rate_hz:.7g}" if overrides else "--rate is not used for it"
        file.warn(f"{file} states a rate of {stated_hz:.7g} Hz; {outcome}")
    if stated_hz is None or (rate_hz and overrides):
        return replace(stream, rate_hz=rate_hz)
    if not 0 < stated_hz < inf:
        raise BadInputError(f"{file} gives a sample rate of {stated_hz:g} Hz. Pass --rate.")
    return stream
