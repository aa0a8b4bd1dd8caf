"""A table's rows as text, from delimited text, a workbook or Parquet, packed or not."""

import csv
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low

from coilwatch.errors import BadInputError
from coilwatch.files.formats import parquet, workbook
from coilwatch.files.input_file import InputFile
from coilwatch.files.unpacking import holds_several, unpack

Row = tuple[int, list[str]]
"""The row's number from 1, as an editor or a spreadsheet shows it, and its cells."""
IsHeader = Callable[[list[str]], bool]

_DELIMITERS = "\t;|,"
_HEAD_ROWS = 200
_LONGEST_LINE = 1 << 17


class NoHeaderError(BadInputError):
    def __init__(self, file: InputFile, first_row: str) -> None:
        self.first_row = first_row.strip()[:60]
        super().__init__(f"{file} has no header row. It starts with {self.first_row!r}.")


@dataclass(frozen=True)
class Table:
    header: list[str]
    header_line: int
    above: list[list[str]]
    """The titles and settings over the header."""
    delimiter: str
    """Empty for a workbook or Parquet, whose numbers have a point and whose dates are ISO 8601."""
    rows: Iterator[Row]
    """Those below the header that are not empty, read as they are asked for. Cells are stripped,
    and a row may have fewer or more than the header."""
    progress: Callable[[], float]
    """The share of the file that `rows` has been through."""


def read_table(
    path: Path,
    is_header: IsHeader | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Find the header among the first rows, and with it the delimiter or the sheet.

    It is the first row that `is_header` accepts; by default, the first as full as those below it.
    """
    file = unpack(InputFile.at(path))
    if file.path.is_dir():
        raise holds_several(file, len(list(file.path.iterdir())))
    if workbook.is_workbook(file):
        return _workbook_table(file, is_header, sheet)
    if parquet.is_parquet(file):
        return _cell_table(file, parquet.parquet_rows(file), parquet.count_rows(file), is_header)
    return _text_table(file, is_header, delimiter)


def _find_header(head: list[list[str]], is_header: IsHeader | None) -> int | None:
    if is_header:
        return next((at for at, cells in enumerate(head) if any(cells) and is_header(cells)), None)
    if not (filled := {at: sum(map(bool, cells)) for at, cells in enumerate(head) if any(cells)}):
        return None
    usual = median_low(list(filled.values())[len(filled) // 2 :])
    # The first column, of times or of row numbers, often has no name.
    return next(at for at, count in filled.items() if count + (not head[at][0]) >= usual)


def _stripped(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        if any(cells := list(map(str.strip, cells))):
            yield number, cells


def _workbook_table(file: InputFile, is_header: IsHeader | None, chosen: str | None) -> Table:
    tables, refusal = {}, NoHeaderError(file, "")
    for name, sheet in workbook.read_sheets(file, chosen).items():
        try:
            rows = workbook.sheet_rows(file, sheet)
            tables[name] = _cell_table(file, rows, sheet.end[0] + 1, is_header)
        except NoHeaderError as error:
            refusal = error
    if len(tables) > 1:
        raise BadInputError(
            f"{file} has a table on each of the sheets {', '.join(tables)}. Save one on its own."
        )
    if not tables:
        raise refusal
    return next(iter(tables.values()))


def _cell_table(
    file: InputFile, rows: Iterator[list[str]], length: int, is_header: IsHeader | None
) -> Table:
    head = [list(map(str.strip, cells)) for cells in islice(rows, _HEAD_ROWS)]
    if (at := _find_header(head, is_header)) is None:
        raise NoHeaderError(file, ",".join(next(filter(any, head), [])))
    reached = 0

    def below() -> Iterator[Row]:
        nonlocal reached
        yield from enumerate(head[at + 1 :], at + 2)
        for number, cells in enumerate(rows, len(head) + 1):
            reached = number
            yield number, cells
        reached = length + 1

    above = list(filter(any, head[:at]))
    return Table(head[at], at + 1, above, "", _stripped(below()), lambda: reached / (length + 1))


class _Lines:
    """A text file's lines. The file is open only while they are being gone through."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._size = file.path.stat().st_size
        self._position: Callable[[], int] = lambda: 0

    def __iter__(self) -> Iterator[str]:
        encoding = self._file.encoding.replace("utf_8", "utf_8_sig")
        with (
            self._file.reading(),
            self._file.path.open(encoding=encoding, errors="replace") as text,
        ):
            self._position = lambda: (
                self._size if text.closed else os.lseek(text.fileno(), 0, os.SEEK_CUR)
            )
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise BadInputError(f"{self._file} has a line of over {len(line) >> 10} kB")
                yield line

    def progress(self) -> float:
        return self._position() / self._size


def _text_table(file: InputFile, is_header: IsHeader | None, delimiter: str | None) -> Table:
    first_lines = list(islice(_Lines(file), _HEAD_ROWS))
    # Line by line, so that a stray quote in a title cannot swallow the header.
    heads = {
        mark: [_cells(line, mark) for line in first_lines] for mark in delimiter or _DELIMITERS
    }
    for mark in sorted(heads, key=lambda mark: -_evenness(heads[mark])):
        if (at := _find_header(head := heads[mark], is_header)) is not None:
            break
    else:
        raise NoHeaderError(file, next(filter(str.strip, first_lines), ""))
    lines, skipped = _Lines(file), at + 1

    def below() -> Iterator[Row]:
        reader = csv.reader(islice(lines, skipped, None), delimiter=mark, skipinitialspace=True)
        try:
            for cells in reader:
                yield skipped + reader.line_num, cells
        except csv.Error as error:
            raise BadInputError(f"{file}, row {skipped + reader.line_num}: {error}") from error

    above = list(filter(any, head[:at]))
    return Table(head[at], skipped, above, mark, _stripped(below()), lines.progress)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return list(map(str.strip, cells))


def _evenness(head: list[list[str]]) -> int:
    """Count the rows that a delimiter splits into the commonest number of cells."""
    return max(Counter(len(cells) for cells in head if len(cells) > 1).values(), default=0)
