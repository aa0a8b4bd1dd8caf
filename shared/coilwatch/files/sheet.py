"""A small table with named columns, as people type one or a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from coilwatch.errors import BadInputError

_SEPARATORS = ",;\t|"
_LARGEST_BYTES = 64 << 20
_SAVE_AS = 'It must be UTF-8 text; in a spreadsheet, save it as "CSV UTF-8".'
_FORMULA = re.compile(r"['\s]*[-+=@]")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run. Reading takes it off."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def read_sheet(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...] = (), others: bool = True
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number and its cells that are not empty, by column.

    Other columns are passed over, or else refused, where one could be a misspelt optional one.
    """
    lines = _lines(path)
    above, separator, header = _find_header(path, lines, required)
    known = (*required, *optional)
    for column in filter(None, header):
        if column in known and header.count(column) > 1:
            raise BadInputError(f"{path}, row {above}: two columns are named {column}")
        if column not in known and not others:
            raise BadInputError(
                f"{path}, row {above}: no column is called {column[:40]!r}. "
                f"There are {', '.join(known)}."
            )
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            row, cells = above + reader.line_num, [cell.strip() for cell in cells]
            named = {c: cell for c, cell in zip(header, cells, strict=False) if cell and c in known}
            empty = [column for column in required if column not in named]
            is_heading = not empty and all(_column(named[c]) == c for c in required)
            is_comment = cells[:1] and cells[0].startswith("#") and (empty or len(required) == 1)
            if not named or is_heading or is_comment:
                continue
            if "\ufffd" in "".join(named.values()):
                raise BadInputError(
                    f"{path}, row {row} has a letter in an old code page. {_SAVE_AS}"
                )
            if empty:
                raise BadInputError(f"{path}, row {row}: the {empty[0]} is empty. Fill it in.")
            if not others and sum(map(bool, cells)) > len(named):
                raise BadInputError(
                    f"{path}, row {row} has a cell under no column. Quote text that holds "
                    f"{separator!r}."
                )
            yield (
                row,
                {c: v.removeprefix("'") if _FORMULA.match(v) else v for c, v in named.items()},
            )
    except csv.Error as error:
        raise BadInputError(f"{path}, row {above + reader.line_num}: {error}") from error


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
    if len(data) > _LARGEST_BYTES:
        raise BadInputError(f"{path} is over {_LARGEST_BYTES >> 20} MB, the most for such a table")
    return io.StringIO(data.decode("utf-8-sig", "replace"), newline=None).readlines()


def _column(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.strip().lstrip("# ").lower())


def _find_header(
    path: Path, lines: list[str], required: tuple[str, ...]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100], 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if set(required) <= set(header := list(map(_column, cells))):
                return number, separator, header
    *first, last = required
    columns = f"columns {', '.join(first)} and {last}" if first else f"column {last}"
    start = next(filter(str.strip, lines), "").strip()[:60]
    advice = f"It starts with {start!r}." if start.replace("\t", " ").isprintable() else _SAVE_AS
    raise BadInputError(f"{path} has no header row that names the {columns}. {advice}")
