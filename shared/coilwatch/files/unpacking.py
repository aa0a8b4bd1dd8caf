"""Unpacks gzip, bzip2, xz and zip into a temporary folder, up to a bounded size."""

import bz2
import gzip
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from coilwatch.errors import BadInputError
from coilwatch.files.input_file import InputFile

COMPANIONS = {".dat", ".hdr", ".inf", ".tdms_index"}
"""Files that lie beside a COMTRADE .cfg or a .tdms, under its name."""

LARGEST_IN_MEMORY = 256 << 20
"""Bytes of a format whose library reads a file whole."""

_LARGEST_BYTES = 8 << 30
_LARGEST_RATIO = 200
_FREE_BYTES = 64 << 20
"""Up to this size, any ratio is allowed."""
_MOST_MEMBERS = 64
_BLOCK_BYTES = 1 << 20
_ARCHIVES_OF_THEIR_OWN = {".npz", ".xlsx", ".xlsm", ".xlsb", ".ods"}
_DOCUMENTS = {".pdf", ".png", ".jpg", ".jpeg", ".md", ".html", ".xml", ".json", ".ini", ".yaml"}
_CLUTTER = {"readme", "license", "licence", "notes", "info", "meta", "metadata", "thumbs", ""}
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, RuntimeError, OSError),
)


def unpack(file: InputFile) -> InputFile:
    """Return the file that an archive holds, or a folder if it holds several, or else `file`."""
    for mark, opener in _OPENERS.items():
        if file.start.startswith(mark):
            file = _decompress(file, opener)
            break
    if file.start.startswith(b"ustar", 257):
        raise BadInputError(f"{file} is a tar archive. Unpack it, and name the file to read.")
    if file.start.startswith(b"PK\3\4") and file.suffix not in _ARCHIVES_OF_THEIR_OWN:
        return _unzip(file)
    return file


def unpacked_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name


def check_unpacked_size(file: InputFile, size: int, largest: int = _LARGEST_BYTES) -> None:
    """Refuse a file whose contents, in whatever format they are compressed, are too large."""
    allowed = min(largest, max(_FREE_BYTES, _LARGEST_RATIO * file.path.stat().st_size))
    if size > allowed:
        raise BadInputError(
            f"{file} unpacks to over {allowed >> 20} MB, the most for a file of its size and "
            "format. Save it uncompressed, as CSV, WAV or .npy, or save a shorter stretch."
        )


@contextmanager
def unpacking(file: InputFile) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInputError(
            f"{file} cannot be unpacked ({error!s:.200}). It may be cut short; copy it again."
        ) from error


def _decompress(file: InputFile, opener: Callable[[Path], Any]) -> InputFile:
    with unpacking(file):
        copy = file.temporary_file(unpacked_name(file.path))
        with opener(file.path) as source, copy.path.open("wb") as target:
            while block := source.read(_BLOCK_BYTES):
                check_unpacked_size(file, target.tell() + len(block))
                target.write(block)
    return copy


def _unzip(file: InputFile) -> InputFile:
    with unpacking(file), zipfile.ZipFile(file.path) as archive:
        members = [(_base_name(each), each) for each in archive.infolist() if not each.is_dir()]
        members = [(name, each) for name, each in members if not _is_about_the_data(name, each)]
        if not 0 < len(members) == len(dict(members)) <= _MOST_MEMBERS:
            raise holds_several(file, len(members))
        check_unpacked_size(file, sum(member.file_size for _, member in members))
        folder = file.temporary_folder()
        for name, member in members:
            with archive.open(member) as source, (folder.path / name).open("wb") as target:
                shutil.copyfileobj(source, target, _BLOCK_BYTES)
    paths = sorted(folder.path.iterdir())
    owners = {path.stem.lower() for path in paths if path.suffix.lower() in (".cfg", ".tdms")}
    paths = [p for p in paths if p.suffix.lower() not in COMPANIONS or p.stem.lower() not in owners]
    return folder.beside(paths[0]) if len(paths) == 1 else folder


def holds_several(file: InputFile, count: int) -> BadInputError:
    return BadInputError(f"{file} holds {count} data files. Unpack it, and name the one to read.")


def _base_name(member: zipfile.ZipInfo) -> str:
    """Folders are dropped, so that no member can be written outside the temporary one."""
    return PurePosixPath(member.filename.replace("\\", "/").replace(":", "_")).name


def _is_about_the_data(name: str, member: zipfile.ZipInfo) -> bool:
    path, folder = PurePosixPath(name.lower()), PurePosixPath(member.filename.lower()).parent.name
    is_clutter = path.stem in _CLUTTER or folder in ("meta", "metadata") or name.startswith(".")
    return is_clutter or path.suffix in _DOCUMENTS
