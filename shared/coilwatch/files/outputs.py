"""The check that every command makes before it writes a file that the user named."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from coilwatch.errors import BadInputError

IsOwn = Callable[[Path], bool]
"""Tells whether an existing file is an earlier output of the same kind."""

_HEAD_BYTES = 4_096
_REPORT = re.compile(rb'<meta name="generator" content="Coilwatch|\xc2\xb7 Coilwatch</title>')


def check_output(
    path: Path,
    is_own: IsOwn,
    inputs: Iterable[Path | str] = (),
    what: str = "earlier output of this command",
) -> None:
    """Refuse to write over one of `inputs`, under any name, or over a file of another making."""
    with suppress(OSError):  # nothing is there, or the write will fail and say why
        if path.is_dir():
            raise BadInputError(f"{path} is a folder. Name a file to write.")
        if not path.is_file():
            return
        if any(_is_same(path, each) for each in inputs):
            raise BadInputError(f"{path} is one of the inputs. Name another file to write.")
        if path.stat().st_size and not _is_earlier_output(path, is_own):
            raise BadInputError(
                f"{path} exists, and is no {what}. Name another file to write, or remove it."
            )


def write_output(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise BadInputError(
            f"{path} cannot be written: {error.strerror}. Choose another place for it."
        ) from error


def is_report(path: Path) -> bool:
    return bool(_REPORT.search(_head(path)))


def starts_with(mark: bytes) -> IsOwn:
    return lambda path: _head(path).removeprefix(b"\xef\xbb\xbf").startswith(mark)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_same(path: Path, other: Path | str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


def _is_earlier_output(path: Path, is_own: IsOwn) -> bool:
    with suppress(OSError, BadInputError):
        return is_own(path)
    return False
