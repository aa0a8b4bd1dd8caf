"""Reads the rows of a delimited table a page at a time, so that its length costs no memory."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.cells import (
    SPACES,
    is_comment,
    split,
    to_number,
    to_value,
    ungrouped,
)
from coilwatch.files.formats.delimited.table_layout import TableLayout, is_sample_row
from coilwatch.files.formats.paging import Page, cached_page, paged
from coilwatch.files.input_file import InputFile

PAGE_BYTES = 1 << 18
"""Also the longest line, and the stretch in which the table must start."""
_MOST_DAMAGED = 0.5
_REMARKS = {
    "text": "cell(s) hold no number, and are gaps",
    "empty": "cell(s) are empty, and are gaps",
    "long": "row(s) have too many cells, and are gaps",
    "other": "row(s) hold no samples",
    "blank": "empty row(s) are skipped, as there is no time column to show a gap",
    "header": "line(s) repeat the header, and the samples below are read straight on",
}


@dataclass
class _Remark:
    line: int
    example: str
    count: int = 0


@dataclass(eq=False)
class SampleRows:
    """The rows of a file from the byte `start` on, where the line `layout.first_line` begins."""

    file: InputFile
    layout: TableLayout
    start: int
    time_column: int | None = None
    """Among the layout's columns. With none, an unreadable row must keep its place as a gap."""
    header_keys: frozenset[str] = frozenset()
    """The first cell of each line above the table, by which a repeated header is known."""

    def __post_init__(self) -> None:
        self._remarks: dict[str, _Remark] = {}
        self._spans: list[tuple[int, int, int]] = []
        self._edges = [0]
        self._length = 0
        self._unread = self._scan()

    def scan(self) -> Iterator[Page]:
        """Yield the pages that have not been read yet."""
        return self._unread

    def index(self) -> tuple[int, Callable[[int, int], Page]]:
        """Read to the end. Return the number of rows, and a reader of any of them."""
        deque(self._unread, maxlen=0)
        self._report(self._length)
        return self._length, paged(self._edges, self._load)

    def _scan(self) -> Iterator[Page]:
        line = self.layout.first_line + 1
        for offset, data in self._pages():
            self._spans.append((offset, len(data), line))
            page = cached_page(self._load, len(self._spans) - 1)
            # What follows the last row with a time, or with any number, is a footer.
            marks = page if self.time_column is None else page[[self.time_column]]
            for last in np.flatnonzero(~np.isnan(marks).all(axis=0))[-1:]:
                self._length = self._edges[-1] + int(last) + 1
            self._edges.append(self._edges[-1] + page.shape[1])
            line += data.count(b"\n") or data.count(b"\r")
            yield page

    def _load(self, number: int) -> Page:
        offset, size, first_line = self._spans[number]
        page = self.parse(self.file.read(offset, size), first_line)
        if any(page.shape[1] != rows for rows in np.diff(self._edges[number : number + 2])):
            raise BadInputError(f"{self.file} changed while it was being read")
        return page

    def parse(self, data: bytes, first_line: int) -> Page:
        lines = to_lines(data, self.file.encoding)
        if self.layout.decimal:
            lines = [ungrouped(line, self.layout.decimal, self.layout.separator) for line in lines]
        with suppress(ValueError):
            return self._parse_plain(lines)
        rows = (self._parse_row(line, number) for number, line in enumerate(lines, first_line))
        values = np.array([row for row in rows if row is not None], np.float64)
        return values.reshape(-1, len(self.layout.columns)).T

    def _parse_plain(self, lines: list[str]) -> Page:
        """Parse whole rows of numbers at numpy's speed, or raise ValueError."""
        layout, text = self.layout, "\n".join(lines)
        filled = list(filter(str.strip, lines))
        beyond = split(filled[0], layout.separator)[layout.columns[-1] + 1 :] if filled else [""]
        if layout.separator == SPACES:
            even = len({len(line.split()) for line in filled}) == 1
        else:
            even = bool(filled) and text.count(layout.separator) == len(filled) * filled[0].count(
                layout.separator
            )
        lone_gap = len(layout.columns) == 1 and len(filled) < len(lines)
        noted = "#" in text or (layout.blanks and re.search("[a-df-zA-DF-Z]", text))
        if not even or lone_gap or noted or layout.clocks or (any(beyond) and not layout.asides):
            raise ValueError
        page = np.loadtxt(
            filled if layout.separator == "," else text.replace(",", ".").split("\n"),
            delimiter=None if layout.separator == SPACES else layout.separator,
            usecols=layout.columns,
            comments=None,
            ndmin=2,
        ).T
        if not np.isfinite(page).all():
            raise ValueError
        return page

    def _parse_row(self, line: str, number: int) -> list[float] | None:
        layout, timed = self.layout, self.time_column is not None
        cells = split(line, layout.separator)
        gap = [nan] * len(layout.columns)
        # pandas writes the missing value of a lone column as two quotes.
        if not any(cells) and not (line == '""' and len(gap) == 1):
            if not timed and (len(gap) == 1 or len(cells) > 1):
                self._remark("blank", number, "")
            return None
        if is_comment(line):
            return None
        texts = [cells[at] if at < len(cells) else "" for at in layout.columns]
        values = [
            to_value(text) if at in layout.clocks else to_number(text)
            for at, text in zip(layout.columns, texts, strict=True)
        ]
        doubtful = None in values or layout.blanks or len(cells) <= layout.columns[0]
        if doubtful and not is_sample_row(cells, layout):
            repeated = cells[0] in self.header_keys
            self._remark("header" if repeated else "other", number, line)
            return None if timed or repeated else gap
        beyond = (at for at in range(layout.columns[-1] + 1, len(cells)) if at not in layout.asides)
        if any(not isnan(_or_nan(to_number(cells[at]))) for at in beyond):
            self._remark("long", number, line)
            return gap
        for text, value in zip(texts, values, strict=True):
            if value is None or isnan(value):
                self._remark("text" if text else "empty", number, text)
        return [_or_nan(value) for value in values]

    def _remark(self, sort: str, line: int, example: str) -> None:
        self._remarks.setdefault(sort, _Remark(line, example[:40])).count += 1

    def _report(self, length: int) -> None:
        for sort, remark in self._remarks.items():
            place = f"line {remark.line}" + (f", {remark.example!r}" if remark.example else "")
            if sort in ("long", "other") and remark.count > max(10, _MOST_DAMAGED * length):
                raise BadInputError(
                    f"{self.file}: {remark.count} rows do not fit the table, the first at {place}. "
                    "Keep one table in a file, or pass --skip-rows or --delimiter."
                )
            note = self.file.warn if sort in ("blank", "header") else self.file.note_damage
            note(f"{self.file}: {remark.count} {_REMARKS[sort]} (first at {place})")

    def _pages(self) -> Iterator[tuple[int, bytes]]:
        offset = self.start
        while data := self.file.read(offset, PAGE_BYTES):
            if len(data) < PAGE_BYTES:
                yield offset, self._without_torn_line(data)
                return
            if not (data := whole_lines(data)):
                raise BadInputError(f"{self.file} has a line of over {PAGE_BYTES >> 10} kB")
            yield offset, data
            offset += len(data)

    def _without_torn_line(self, data: bytes) -> bytes:
        """Drop an unended last line that is shorter than the others: 1.25e-3 may be cut to 1.2."""
        whole = whole_lines(data)
        lines = to_lines(data, self.file.encoding)[-30:]
        rows = [split(line, self.layout.separator) for line in lines if line.strip()]
        if not data[len(whole) :].strip(b" \t\x1a") or len(rows) < 2:
            return data
        *earlier, last = ([cell for cell in row if cell] for row in rows)
        if not last or not all(earlier) or not is_sample_row(rows[-1], self.layout):
            return data
        least = min((len(row), _digits_after_mark(row[-1])) for row in earlier)
        if (len(last), _digits_after_mark(last[-1])) >= least:
            return data
        self.file.note_damage(f"{self.file} is cut short in its last line, which is left out")
        return whole


def to_lines(data: bytes, encoding: str) -> list[str]:
    # DOS ends a file with ^Z.
    text = data.decode(encoding, "replace").removeprefix("\ufeff").rstrip("\r\n\x1a")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n") if text else []


def whole_lines(data: bytes) -> bytes:
    return data[: (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1)]


def _digits_after_mark(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])


def _or_nan(value: float | None) -> float:
    return nan if value is None else value
