"""A manifest lists recordings, each with its label and its group."""

import csv
import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from coilwatch.errors import BadInputError
from coilwatch.files.sheet import as_text, read_sheet
from coilwatch.schema.labels import as_label
from coilwatch.schema.verdicts import NORMAL

log = logging.getLogger(__name__)

_COLUMNS = ("path", "label", "group")


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str
    group: str
    row: int = 0
    """The manifest's line, from 1, as an editor or a spreadsheet numbers it."""


def read_manifest(path: Path) -> list[Entry]:
    entries: dict[Path, Entry] = {}
    # `Bay1` and `bay1` are one group; the first spelling stands.
    groups: dict[str, str] = {}
    for row, cells in read_sheet(path, _COLUMNS):
        listed, label, group = (cells[column] for column in _COLUMNS)
        label = as_label(label)
        group = groups.setdefault(group.casefold(), group)
        entry = Entry(_locate(path, row, listed), label, group, row)
        earlier = entries.setdefault(entry.path, entry)
        for what, here, there in ("label", label, earlier.label), ("group", group, earlier.group):
            if here != there:
                raise BadInputError(
                    f"{path}, row {row}: {listed} has the {what} {here!r}, but {there!r} in row "
                    f"{earlier.row}. A recording has one {what}; remove one of the rows."
                )
    if not entries:
        raise BadInputError(f"{path} lists no recording below its header")
    for label in sorted({entry.label for entry in entries.values()} - {NORMAL, "abnormal"}):
        if get_close_matches(NORMAL, label[:80].split(), 1, 0.8):
            log.warning("%s: the label %r counts as a fault. Healthy is %r.", path, label, NORMAL)
    return list(entries.values())


def write_manifest(entries: Iterable[Entry], path: Path) -> None:
    """Write a manifest, with relative paths for the recordings that lie in or below its folder."""
    folder = path.parent.resolve()
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(_COLUMNS)
            for entry in entries:
                listed = entry.path.resolve()
                if listed.is_relative_to(folder):
                    listed = listed.relative_to(folder)
                cells = (listed.as_posix(), entry.label, entry.group)
                writer.writerow(map(as_text, cells))
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}") from error


def _locate(manifest: Path, row: int, listed: str) -> Path:
    slashed = listed.replace("\\", "/")
    for spelling in (listed, slashed, normalize("NFD", slashed)):
        # Unlike Path.exists, this is False for a name that the system refuses.
        if os.path.exists(path := manifest.parent / spelling):  # noqa: PTH110
            return path.resolve()
    raise BadInputError(
        f"{manifest}, row {row}: {listed} does not exist. A path is absolute, or relative to the "
        "manifest's folder."
    )
