"""Samples in delimited text, as oscilloscopes, loggers and spreadsheets write it."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.delimited.cells import split, to_value
from coilwatch.files.formats.delimited.headings import Headings, is_time_name, read_headings
from coilwatch.files.formats.delimited.rows import PAGE_BYTES, SampleRows, to_lines, whole_lines
from coilwatch.files.formats.delimited.table_layout import TableLayout, find_layout
from coilwatch.files.formats.delimited.time_columns import (
    HEAD_ROWS,
    find_roles,
    spacing_of,
    to_stream,
)
from coilwatch.files.formats.paging import Page
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions

_LINE_END = re.compile(rb"\r\r\n|\r\n|\r|\n")
_NO_SIGNAL = re.compile(r"|x_value|date|comments?|notes?|remarks?|events?|markers?", re.IGNORECASE)
_MOST_SETTING_ROWS = 4
_FAR_OUT = 100
"""Times the range of all the rows below it, by which a first row is no sample."""


def read_text(file: InputFile, options: ReadOptions, has_typed_cells: bool = False) -> Contents:
    """`has_typed_cells` says that the text is a copy, whose numbers have no thousands marks."""
    skipped = options.skip_rows or 0
    offset, head = _head(file, skipped)
    lines = to_lines(head, file.encoding)
    layout = find_layout(file, lines, options, has_typed_cells)
    headings = read_headings(lines, layout)
    _check_header(file, lines, layout, headings, options)
    starts = [0, *(end.end() for end in _LINE_END.finditer(head)), len(head)]
    first = layout.first_line
    end = starts[min(first + HEAD_ROWS, len(starts) - 1)]
    first_rows = SampleRows(file, layout, 0).parse(head[starts[first] : end], 0)
    clocks = [layout.columns.index(at) for at in layout.clocks]
    numbers = [at + 1 for at in layout.columns]
    roles = find_roles(file, headings.channels, first_rows, options.time_column, clocks, numbers)
    if roles.time is None and options.skip_rows is None:
        first += _count_setting_rows(file, first_rows, options.rate_hz, first)
    file.notes.guesses["first_sample"] = f"line {skipped + first + 1}"

    keys = frozenset((split(line, layout.separator) or [""])[0] for line in lines[:first])
    placed = replace(layout, first_line=skipped + first)
    rows = SampleRows(file, placed, offset + starts[first], roles.time, keys)
    spacing = spacing_of(file, roles, rows.scan(), options.rate_hz)
    length, read = rows.index()
    if headings.samples and length < headings.samples:
        file.note_damage(f"{file} is cut short: it has {length} of {headings.samples:.0f} samples")
    channels = [
        replace(channel, unit=channel.unit or unit)
        for channel, unit in zip(headings.channels, headings.units, strict=True)
    ]
    table = (length, read)
    stream = to_stream(file, channels, roles, table, headings.rate_hz, options.rate_hz, spacing)
    return Contents("text", (stream,), headings.line_hz, start=_start(lines, layout))


def _head(file: InputFile, skipped: int) -> tuple[int, bytes]:
    """Return the offset and the first page of what follows the skipped lines."""
    offset = 0
    while True:
        head = file.read(offset, PAGE_BYTES)
        head = head if len(head) < PAGE_BYTES else whole_lines(head) or head
        if not skipped:
            return offset, head
        if not (ends := list(islice(_LINE_END.finditer(head), skipped))):
            raise BadInputError(f"{file} has no line left after --skip-rows")
        offset, skipped = offset + ends[-1].end(), skipped - len(ends)


def _check_header(
    file: InputFile, lines: list[str], layout: TableLayout, headings: Headings, options: ReadOptions
) -> None:
    """Compare the header's names with the columns of numbers that were found."""
    named = len([name for name in headings.names if name])
    first = lines[layout.first_line]
    below = lines[layout.first_line : layout.first_line + 50]
    is_open = layout.separator == "," and not options.decimal and "." not in "".join(below)
    if is_open and 0 < named < len(layout.columns):
        raise BadInputError(
            f"{file}: {first[:40]!r} has more cells than the header has names. If commas are "
            "decimal marks too, save the file with semicolons; if not, pass --decimal point."
        )
    units = split(lines[layout.first_line - 1], layout.separator)
    for at, name in enumerate(headings.names):
        is_setting = at < len(units) and units[at] and to_value(units[at]) is not None
        if at in layout.columns or is_setting or _NO_SIGNAL.fullmatch(name):
            continue
        if at not in layout.asides:
            file.leave_out([name], "it starts out empty")
        else:
            file.leave_out([name], "" if is_time_name(name) else "it holds text")


def _count_setting_rows(file: InputFile, head: Page, rate_hz: float | None, first: int) -> int:
    """Count the first rows that are bare settings, such as a start time above a sample rate."""
    top, rest = head[:, :_MOST_SETTING_ROWS], head[:, _MOST_SETTING_ROWS:]
    if rest.shape[1] < 8 * _MOST_SETTING_ROWS:
        return 0
    with np.errstate(all="ignore"):
        low, high = (bound.reduce(rest, axis=1, keepdims=True) for bound in (np.fmin, np.fmax))
        is_far = (high > low) & (np.abs(top - low) > _FAR_OUT * (high - low))
    is_rate = (top == rate_hz).all(axis=0) & ((top > high) | is_far.any()).any(axis=0)
    # A setting above a far one, such as an interval, may lie within the range of the samples.
    if count := max(np.flatnonzero(is_far.any(axis=0) | is_rate).tolist(), default=-1) + 1:
        file.warn(
            f"{file}: {count} row(s) from line {first + 1} are unlike the samples below them, and "
            "are skipped. --skip-rows sets how many lines to skip."
        )
    return int(count)


def _start(lines: list[str], layout: TableLayout) -> datetime | None:
    """Return the first row's time, if it is in ISO 8601, whose order of day and month is sure."""
    cells = split(lines[layout.first_line], layout.separator)
    for at in layout.clocks:
        for text in (cells[at], " ".join(cells[max(at - 1, 0) : at + 1])):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
    return None
