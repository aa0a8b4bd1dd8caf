"""MATLAB files up to version 7, through scipy. Version 7.3 is HDF5."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from math import prod

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.arrays import arrays_in, streams_of
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import LARGEST_IN_MEMORY, check_unpacked_size

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {*range(1, 8), 9, *range(12, 19)}
_SPARSE, _OPAQUE = 5, 17
"""Classes of matrix whose second element does not bound their size."""


def read_mat(file: InputFile, options: ReadOptions) -> Contents:
    from scipy.io import loadmat

    check_unpacked_size(file, size := file.path.stat().st_size, LARGEST_IN_MEMORY)
    data = file.read(0, size)
    try:
        _check_sizes(file, data)
        with warnings.catch_warnings(action="error"):
            variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except BadInputError:
        raise
    except Exception as error:  # scipy raises a dozen kinds
        raise BadInputError(
            f"{file} is cut short, damaged, or no MAT file ({error!s:.200}). Save it again."
        ) from error
    if not (arrays := arrays_in({k: v for k, v in variables.items() if not k.startswith("__")})):
        raise BadInputError(f"{file} holds no array of numbers. Save tables and cells as arrays.")
    return Contents("MAT", streams_of(file, arrays, options))


def _check_sizes(file: InputFile, data: bytes) -> None:
    """Go through the elements first, since scipy allocates whatever size one claims."""
    if 0 in data[:4]:  # version 4, which has neither elements nor compression
        return
    order, unpacked = "<" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">", 0
    for sort, body in _elements(memoryview(data)[_HEADER_BYTES:], order):
        if sort == _COMPRESSED:
            inner = zlib.decompressobj().decompress(body, LARGEST_IN_MEMORY + 1)
            check_unpacked_size(file, unpacked := unpacked + len(inner), LARGEST_IN_MEMORY)
            _, body = next(_elements(memoryview(inner), order))
        _check_matrix(body, order)


def _check_matrix(body: memoryview, order: str) -> None:
    parts = list(_elements(body, order))
    if parts and struct.unpack(f"{order}II", parts[0][1])[0] & 0xFF not in (_SPARSE, _OPAQUE):
        shape = [side for (side,) in struct.iter_unpack(f"{order}I", parts[1][1])]
        if prod(shape) > len(body):
            raise ValueError("an array is shorter than its shape")
    for sort, part in parts:
        if sort == _MATRIX:
            _check_matrix(part, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield each element's type and body. One of up to four bytes shares a word with its size."""
    offset = 0
    while offset < len(data):
        sort, length = struct.unpack_from(f"{order}II", data, offset)
        start = offset + 8
        if sort >> 16:
            sort, length, start = sort & 0xFFFF, sort >> 16, offset + 4
        if sort not in _DATA_TYPES or start + length > len(data):
            raise ValueError("an element has no known type, or is shorter than its size")
        yield sort, data[start : start + length]
        offset = start + length + (0 if sort == _COMPRESSED else -(start + length) % 8)
