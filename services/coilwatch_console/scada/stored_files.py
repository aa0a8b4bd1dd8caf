"""Writes the files that a control room's configuration depends on, so that they outlast a crash."""

import os
from pathlib import Path


def store_file(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace a file whole, and return only once it is on the disk. Raises OSError."""
    draft = path.with_name(path.name + ".new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
