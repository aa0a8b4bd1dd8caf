"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import re
import zipfile
import zlib
from collections.abc import Callable
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats.delimited.headings import split_unit
from coilwatch.files.formats.delimited.table_layout import MAX_COLUMNS
from coilwatch.files.formats.delimited.time_columns import find_roles, to_stream
from coilwatch.files.formats.paging import Page
from coilwatch.signals.sources import Channel

MAX_ARCHIVE_BYTES = 256 << 20
"""Unpacked. An archive is read whole; a single array is not."""
_HEAD_ROWS = 2_000
_RATE_NAME = re.compile(r"fs|sr|(?:sampl(?:e|ing)_?)?(?:rate|freq(?:uency)?)(?:_hz)?", re.I)
_DAMAGE = (
    *(ValueError, TypeError, SyntaxError, TokenError, OverflowError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, OSError),
)

Arrays = dict[str, NDArray[Any]]


def read_npy(path: Path, rate_hz: float | None) -> Contents:
    def mapped() -> Arrays:
        # Mapped anew for each read, which frees both the descriptor and the pages that were read.
        try:
            return {"": npy.open_memmap(path, "r")}
        except _DAMAGE as error:
            raise _unreadable(path, error) from error

    return Contents("NumPy", (_stream(path, mapped, None, rate_hz),))


def read_npz(path: Path, rate_hz: float | None) -> Contents:
    arrays: Arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
                raise BadInputError(
                    f"{path} unpacks to over {MAX_ARCHIVE_BYTES >> 20} MB. Save it as .npy."
                )
            for member in members:
                with archive.open(member) as file:
                    arrays[member.filename.removesuffix(".npy")] = _member(file, member.file_size)
    except _DAMAGE as error:
        raise _unreadable(path, error) from error
    numeric = {name: array for name, array in arrays.items() if array.dtype.kind in "iufV"}
    scalars = {name: array for name, array in numeric.items() if array.size == 1}
    rates = [array.item() for name, array in scalars.items() if _RATE_NAME.fullmatch(name)]
    stated_hz = float(rates[0]) if rates and isinstance(rates[0], int | float) else None
    alike: dict[int, Arrays] = {}
    for name, array in numeric.items():
        if array.size > 1:
            alike.setdefault(max(array.shape), {})[name] = array
    streams = (_stream(path, group.copy, stated_hz, rate_hz) for group in alike.values())
    return Contents("NumPy", tuple(streams))


def _member(file: IO[bytes], size: int) -> NDArray[Any]:
    """Read an array, unless its header claims more than is there: numpy would allocate that."""
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if prod(shape) * dtype.itemsize > size:
        raise ValueError("an array is shorter than its header says")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _unreadable(path: Path, error: Exception) -> BadInputError:
    return BadInputError(
        f"{path} is cut short, damaged, or no array of numbers ({error!s:.200}). Save it again."
    )


def _stream(
    path: Path, load: Callable[[], Arrays], stated_hz: float | None, rate_hz: float | None
) -> Stream:
    channels, lengths = zip(*((each, len(row)) for each, row in _rows(path, load())), strict=True)

    def read(start: int, end: int) -> Page:
        rows = [row[start:end] for _, row in _rows(path, load())]
        with np.errstate(all="ignore"):
            return np.array(rows, np.float64)

    roles = find_roles(path, channels, read(0, _HEAD_ROWS))
    return to_stream(path, channels, roles, (lengths[0], read), stated_hz, rate_hz)


def _rows(path: Path, arrays: Arrays) -> list[tuple[Channel, NDArray[Any]]]:
    """Return each channel. Time runs along an array's longer side."""
    rows: list[tuple[Channel, NDArray[Any]]] = []
    for array_name, array in arrays.items():
        fields = {name: array[name] for name in array.dtype.names or ()} or {array_name: array}
        for name, field in fields.items():
            values = np.atleast_2d(field.squeeze())
            shaped = values.ndim == 2 and 0 < min(values.shape) <= MAX_COLUMNS
            if not shaped or values.dtype.kind not in "iuf":
                raise BadInputError(
                    f"{path} holds {field.dtype} in the shape {field.shape}. A recording is real "
                    f"numbers in one or two dimensions, with up to {MAX_COLUMNS} channels."
                )
            values = values.T if len(values) > values.shape[1] else values
            for number, row in enumerate(values, 1):
                numbered = f"{name} {number}" if name and len(values) > 1 else name
                rows.append((split_unit(numbered), row))
    if len({len(row) for _, row in rows}) > 1:
        raise BadInputError(f"{path} holds fields of different lengths. Save one plain array.")
    return rows
