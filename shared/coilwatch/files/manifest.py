"""A manifest lists recordings, each with its label and its group."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.predictions import NORMAL

_COLUMNS = ("path", "label", "group")
_SEPARATORS = ",;\t|"
_LARGEST_BYTES = 64 << 20
_SAVE_AS = 'A manifest is UTF-8 text; in a spreadsheet, save it as "CSV UTF-8".'
_FORMULA = re.compile(r"'*[-+=@]")
"""A spreadsheet would run such a cell, so it is written after an apostrophe."""


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str
    group: str
    row: int = 0
    """The manifest's line, from 1, as an editor or a spreadsheet numbers it."""


def read_manifest(path: Path) -> list[Entry]:
    entries: dict[Path, Entry] = {}
    # `Arc` and `arc` are one class, and `Bay1` and `bay1` one group; the first spelling stands.
    labels, groups = {NORMAL: NORMAL}, dict[str, str]()
    for row, (listed, label, group) in _rows(path):
        label = labels.setdefault(label.casefold(), label)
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
                writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}") from error


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = _lines(path)
    above, separator, header = _find_header(path, lines)
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            row = above + reader.line_num
            named = dict(zip(header, map(str.strip, cells), strict=False))
            wanted = [named.get(column, "") for column in _COLUMNS]
            if not any(wanted) or tuple(map(str.lower, wanted)) == _COLUMNS:
                continue
            if cells[0].startswith("#") and not all(wanted):
                continue
            if "\ufffd" in "".join(wanted):
                raise BadInputError(
                    f"{path}, row {row} has a letter in an old code page. {_SAVE_AS}"
                )
            if not all(wanted):
                empty = _COLUMNS[wanted.index("")]
                raise BadInputError(f"{path}, row {row}: the {empty} is empty. Fill it in.")
            yield row, [c.removeprefix("'") if _FORMULA.match(c) else c for c in wanted]
    except csv.Error as error:
        raise BadInputError(f"{path}, row {above + reader.line_num}: {error}") from error


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
        if len(data) > _LARGEST_BYTES:
            raise BadInputError(f"{path} is over {_LARGEST_BYTES >> 20} MB, so it is no manifest")
        return io.StringIO(data.decode("utf-8-sig", "replace"), newline=None).readlines()
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100], 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            header = [cell.strip().lstrip("# ").lower() for cell in cells]
            if not set(_COLUMNS) <= set(header):
                continue
            if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                raise BadInputError(f"{path}, row {number}: two columns are named {twice[0]}")
            return number, separator, header
    raise BadInputError(
        f"{path} has no header row that names the columns path, label and group. {_SAVE_AS}"
    )


def _locate(manifest: Path, row: int, listed: str) -> Path:
    for spelling in (listed, listed.replace("\\", "/")):
        # Unlike Path.exists, this is False for a name that the system refuses.
        if os.path.exists(path := manifest.parent / spelling):  # noqa: PTH110
            return path.resolve()
    raise BadInputError(
        f"{manifest}, row {row}: {listed} does not exist. A path is absolute, or relative to the "
        "manifest's folder."
    )
