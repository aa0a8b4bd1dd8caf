"""Keeps a data folder to one `coilwatch run` at a time. The lock ends with its process."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from coilwatch.errors import BadInputError, UnavailableError

_FILE_NAME = "lock"
_ATTEMPTS = 20
"""`is_running` holds the lock for an instant, which must not keep a box from starting."""


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Make the folder if need be, for its owner's eyes only."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (folder / _FILE_NAME).open("a")
    except OSError as error:
        raise BadInputError(
            f"{folder} cannot be written: {error.strerror}. Give --data another folder."
        ) from error
    with file:
        for _ in range(_ATTEMPTS):
            if _lock(file, fcntl.LOCK_EX):
                yield
                return
            time.sleep(0.02)
    raise UnavailableError(f"`coilwatch run` is using {folder}. Stop it first.")


def is_running(folder: Path) -> bool:
    try:
        with (folder / _FILE_NAME).open() as file:
            return not _lock(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
