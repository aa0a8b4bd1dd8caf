"""Picks the reader for a file."""

from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.text import read_text
from coilwatch.files.wav import read_wav


def read_contents(path: Path, rate_hz: float | None = None) -> Contents:
    try:
        path.stat()
        return read_wav(path) if path.suffix.lower() == ".wav" else read_text(path, rate_hz)
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
