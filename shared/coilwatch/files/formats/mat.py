"""MATLAB files up to version 7, through scipy. Version 7.3 is HDF5."""

import struct
import warnings
import zlib

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.arrays import arrays_in, streams_of
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import LARGEST_IN_MEMORY, check_unpacked_size

_HEADER_BYTES = 128
_COMPRESSED = 15
_BLOCK_BYTES = 1 << 12


def read_mat(file: InputFile, options: ReadOptions) -> Contents:
    from scipy.io import loadmat

    try:
        _check_size(file)
        with file.path.open("rb") as data, warnings.catch_warnings(action="error"):
            variables = loadmat(data, simplify_cells=True)
    except BadInputError:
        raise
    except Exception as error:  # scipy raises a dozen kinds
        raise BadInputError(
            f"{file} is cut short, damaged, or no MAT file ({error!s:.200}). Save it again."
        ) from error
    if not (arrays := arrays_in({k: v for k, v in variables.items() if not k.startswith("__")})):
        raise BadInputError(f"{file} holds no array of numbers. Save tables and cells as arrays.")
    return Contents("MAT", streams_of(file, arrays, options))


def _check_size(file: InputFile) -> None:
    """Go through the variables, of which each may be a zlib stream, before scipy loads them all."""
    size, offset = file.path.stat().st_size, _HEADER_BYTES
    check_unpacked_size(file, size, LARGEST_IN_MEMORY)
    order = {b"IM": "<", b"MI": ">"}.get(file.start[_HEADER_BYTES - 2 : _HEADER_BYTES])
    with file.path.open("rb") as data:
        while order and data.seek(offset) and len(tag := data.read(8)) == 8:
            sort, length = struct.unpack(f"{order}II", tag)
            offset += 8 + length
            stream = zlib.decompressobj()
            while sort == _COMPRESSED and not stream.eof and (block := data.read(_BLOCK_BYTES)):
                size += len(stream.decompress(block))
                check_unpacked_size(file, size, LARGEST_IN_MEMORY)
