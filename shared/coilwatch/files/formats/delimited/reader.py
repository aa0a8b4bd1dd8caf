"""Samples in delimited text, as oscilloscopes, loggers and spreadsheets write it."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.delimited.cells import split, to_value
from coilwatch.files.formats.delimited.headings import Headings, read_headings
from coilwatch.files.formats.delimited.rows import PAGE_BYTES, Table, to_lines, whole_lines
from coilwatch.files.formats.delimited.table_layout import TableLayout, find_layout
from coilwatch.files.formats.delimited.time_columns import find_roles, timing_of, to_stream

log = logging.getLogger(__name__)

_LINE_END = re.compile(rb"\r\r\n|\r\n|\r|\n")
_HEAD_ROWS = 2_000
_NO_SIGNAL = re.compile(r"|x_value|comments?|notes?|remarks?|events?|markers?", re.IGNORECASE)


def read_text(path: Path, rate_hz: float | None) -> Contents:
    head = _head(path)
    lines = to_lines(head)
    layout = find_layout(path, lines)
    headings = read_headings(lines, layout)
    _check_header(path, lines, layout, headings)
    starts = [0, *(end.end() for end in _LINE_END.finditer(head)), len(head)]
    start = starts[layout.first_line]
    end = starts[min(layout.first_line + _HEAD_ROWS, len(starts) - 1)]
    first_rows = Table(path, layout, start).parse(head[start:end], 0)
    clocks = [layout.columns.index(at) for at in layout.clocks]
    roles = find_roles(path, headings.channels, first_rows, clocks)
    above = (split(line, layout.separator) or [""] for line in lines[: layout.first_line])
    table = Table(path, layout, start, roles.time, frozenset(cells[0] for cells in above))
    timing = timing_of(path, roles, table.scan(), rate_hz)
    length, read = table.index()
    if headings.samples and length < headings.samples:
        log.warning("%s is cut short: it has %d of %d samples", path, length, headings.samples)
    channels = [
        replace(channel, unit=channel.unit or unit)
        for channel, unit in zip(headings.channels, headings.units, strict=True)
    ]
    stream = to_stream(path, channels, roles, (length, read), headings.rate_hz, rate_hz, timing)
    return Contents("text", (stream,), headings.line_hz)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(PAGE_BYTES)
    if b"\0" in head[:1024]:
        raise BadInputError(
            f"{path} is neither UTF-8 text nor WAV, COMTRADE, TDMS, UFF or NumPy. Export it as "
            'one of these; in a spreadsheet, save it as "CSV UTF-8".'
        )
    return head if len(head) < PAGE_BYTES else whole_lines(head) or head


def _check_header(path: Path, lines: list[str], layout: TableLayout, headings: Headings) -> None:
    """Compare the header's names with the columns of numbers that were found."""
    named = len([name for name in headings.names if name])
    first = lines[layout.first_line]
    below = lines[layout.first_line : layout.first_line + 50]
    if layout.separator == "," and 0 < named < len(layout.columns) and "." not in "".join(below):
        raise BadInputError(
            f"{path}, line {layout.first_line + 1}: {first[:40]!r} has more cells than the header "
            "has names. If commas are decimal marks too, save the file with semicolons."
        )
    units = split(lines[layout.first_line - 1], layout.separator)
    for at, name in enumerate(headings.names):
        is_setting = at < len(units) and units[at] and to_value(units[at]) is not None
        if not (at in layout.columns + layout.asides or is_setting or _NO_SIGNAL.fullmatch(name)):
            log.warning("%s: the column %r starts out empty, and is left out", path, name)
