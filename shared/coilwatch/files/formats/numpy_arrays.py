"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from tokenize import TokenError
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.arrays import arrays_in, arrays_of, streams_of
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import LARGEST_IN_MEMORY, check_unpacked_size

_DAMAGE = (
    *(ValueError, TypeError, SyntaxError, TokenError, OverflowError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, OSError),
)


def read_npy(file: InputFile, options: ReadOptions) -> Contents:
    def mapped() -> NDArray[Any]:
        # Mapped anew for each read, which frees both the descriptor and the pages that were read.
        with _reading(file):
            return npy.open_memmap(file.path, "r")

    return Contents("NumPy", streams_of(file, arrays_of("", mapped, {}), options))


def read_npz(file: InputFile, options: ReadOptions) -> Contents:
    variables = {}
    with _reading(file), zipfile.ZipFile(file.path) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
        check_unpacked_size(file, sum(member.file_size for member in members), LARGEST_IN_MEMORY)
        for member in members:
            with archive.open(member) as data:
                variables[member.filename.removesuffix(".npy")] = _member(data, member.file_size)
    if {"generated", "recipe"} <= variables.keys():
        raise BadInputError(f"{file} holds generated windows, which are no recording to test on")
    return Contents("NumPy", streams_of(file, arrays_in(variables), options))


def _member(data: IO[bytes], size: int) -> NDArray[Any]:
    """Read an array, unless its header claims more than is there: numpy would allocate that."""
    is_first_version = npy.read_magic(data) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(data)
    if prod(shape) * dtype.itemsize > size:
        raise ValueError("an array is shorter than its header says")
    data.seek(0)
    return npy.read_array(data, allow_pickle=False)


@contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInputError(
            f"{file} is cut short, damaged, or no array of numbers ({error!s:.200}). Save it again."
        ) from error
