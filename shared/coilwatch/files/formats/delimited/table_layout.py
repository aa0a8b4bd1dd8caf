"""Finds the table of numbers in the first lines of a text file, whatever lies above and beside."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from math import isnan

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.cells import (
    SPACES,
    is_comment,
    split,
    to_number,
    to_time_of_day,
    to_value,
    ungrouped,
)
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import MARKS, ReadOptions

MAX_COLUMNS = 512

_SEPARATORS = (",", "\t", ";", "|", SPACES)
_SAMPLED_LINES = 60
_ENOUGH_PAIRS = 50
_PAIR = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?|[-+]?\d+")
_ONLY_DECIMAL = re.compile(r"^-0,|,0\d|[eE]|^[^,]*$")
_FRACTION = re.compile(r"\d[.,]\d{3}")
_WITH_UNIT = re.compile(r"[-+]?\d+[.,]\d+ ?[^\W\d_][\w/^]{0,5}")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class TableLayout:
    separator: str
    columns: tuple[int, ...]
    """The cells of a line that hold numbers or times, from 0."""
    first_line: int = 0
    clocks: tuple[int, ...] = ()
    """Those of `columns` that hold a time of day."""
    blanks: tuple[int, ...] = ()
    """Cells that are empty in a row of samples, and hold a setting's name in other rows."""
    asides: tuple[int, ...] = ()
    """Cells that hold other things, such as a date or a comment."""
    decimal: str | None = None
    """The user's word for the decimal mark. Without it, a lone point or comma is one."""


def find_layout(
    file: InputFile, lines: list[str], options: ReadOptions, has_typed_cells: bool
) -> TableLayout:
    filled = [line for line in lines if line.strip(' \t,;|"') and not is_comment(line)]
    # The later half is past any preamble. Spread out, the sample is not all footer either.
    numeric = [line for line in filled if sum(map(str.isalpha, line[:200])) < len(line[:200]) / 2]
    later = numeric[len(numeric) // 2 :] or filled
    body = later[:: 1 + len(later) // _SAMPLED_LINES]
    separator = options.delimiter or _find_separator(file, filled, body, options.decimal)
    rows = [split(ungrouped(line, options.decimal, separator), separator) for line in body]
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise BadInputError(
            f"{file} has {width} columns, and at most {MAX_COLUMNS} are allowed. "
            "Write a row for each sample and a column for each channel."
        )
    sorts = [_sort_of([row[at] for row in rows if at < len(row)]) for at in range(width)]
    earlier = numeric[: len(numeric) // 2]
    spread = earlier[:20] + earlier[20 :: 1 + len(earlier) // _SAMPLED_LINES]
    for at in _fallen_silent(sorts, [split(line, separator) for line in spread]):
        sorts[at] = "number"
    columns = tuple(at for at, sort in enumerate(sorts) if sort in ("number", "clock"))
    if not columns:
        raise _no_table(file)
    # Some oscilloscopes list their settings beside the first samples, past an empty column.
    spacer = max((at for at in range(1, columns[0]) if sorts[at] == "empty"), default=-1)
    layout = TableLayout(
        separator,
        columns,
        clocks=tuple(at for at in columns if sorts[at] == "clock"),
        blanks=tuple(at for at in range(spacer + 1, columns[0]) if sorts[at] == "empty"),
        asides=tuple(at for at, sort in enumerate(sorts) if sort == "text"),
        decimal=options.decimal,
    )
    for at in layout.asides:
        if all(_WITH_UNIT.fullmatch(cell := row[at]) for row in rows if at < len(row)):
            raise BadInputError(
                f"{file}: cells such as {cell!r} hold a unit. Move it to the column's heading."
            )
    if not has_typed_cells:
        numbers = [
            [row[at] for row in rows if at < len(row)] for at in columns if sorts[at] == "number"
        ]
        for cells in [] if options.decimal else numbers:
            _check_thousands(file, cells)
        has_commas = any(cell.rfind(",") > cell.rfind(".") for cells in numbers for cell in cells)
        named = {mark: name for name, mark in MARKS.items()}
        file.notes.guesses["delimiter"] = named.get(separator, separator)
        file.notes.guesses["decimal"] = named[options.decimal or ".,"[has_commas]]
    return replace(layout, first_line=_find_first_line(file, lines, layout))


def is_sample_row(cells: list[str], layout: TableLayout) -> bool:
    """Tell a row of samples, even a damaged one, from a header, a setting or a total."""
    if any(cells[at] for at in layout.blanks if at < len(cells)):
        return False
    values = [to_value(cells[at]) for at in layout.columns if at < len(cells)]
    if not values or 2 * values.count(None) > len(values):
        return False
    return values[0] is not None or bool(_FRACTION.search(cells[layout.columns[0]]))


def _no_table(file: InputFile) -> BadInputError:
    return BadInputError(
        f"{file} is in no known format, and holds no table of numbers. A table has a row for "
        "each sample, and a bare number in each cell; --delimiter and --skip-rows may help. Text "
        "is UTF-8, cp1252, or UTF-16 with a byte-order mark. If it is a manifest, name its "
        "recordings."
    )


def _find_separator(file: InputFile, lines: list[str], body: list[str], decimal: str | None) -> str:
    def characters_read(separator: str) -> int:
        cells = (cell for line in body for cell in split(line, separator)[: MAX_COLUMNS + 1])
        read = (cell for cell in cells if to_value(cell) is not None)
        return sum(sum(map(str.isdigit, cell)) for cell in read)

    # In `1.5 g,2.5 g` it is not the spaces that part the columns.
    worded = sum(bool(re.search(r"[^\d\s][,;]", line)) for line in body) > len(body) / 2
    best = max(_SEPARATORS[:-1] if worded else _SEPARATORS, key=characters_read)
    if best == "," and decimal:
        return "," if decimal == "." or '"' in "".join(body) else ";"
    pairs = [line.strip() for line in lines if _PAIR.fullmatch(line.strip())]
    if (
        best != ","
        or not pairs
        or sum("," in line and line.strip() in pairs for line in body) < len(body) / 2
    ):
        return best
    # `12,345` is one number with a decimal comma, or two whole ones.
    above = lines[: [line.strip() for line in lines].index(pairs[0])]
    if above and "," in above[-1] and not any(mark in above[-1] for mark in ";\t"):
        return ","
    if sum(bool(_ONLY_DECIMAL.search(pair)) for pair in pairs) > len(pairs) / 50:
        return ";"
    if len(pairs) >= _ENOUGH_PAIRS or any(",-" in line for line in body):
        return ","
    if above:
        return ";"
    raise BadInputError(
        f"{file}: {pairs[0]!r} may be one number or two. Pass --decimal comma or --delimiter comma."
    )


def _sort_of(cells: list[str]) -> str:
    def sort(cell: str) -> str:
        if (number := to_number(cell)) is not None:
            return "empty" if isnan(number) else "number"
        return "text" if to_time_of_day(cell) is None else "clock"

    sorts = Counter(map(sort, cells))
    if sorts["text"] > 3 * (sorts["number"] + sorts["clock"]):
        return "text" if sorts["text"] > sorts["empty"] else "empty"
    if sorts["number"] or sorts["clock"]:
        return "number" if sorts["number"] >= sorts["clock"] else "clock"
    # A channel that reads NaN throughout is still a channel.
    return "number" if all(cells) else "empty"


def _fallen_silent(sorts: list[str], earlier: list[list[str]]) -> list[int]:
    """Return the empty columns that held numbers in earlier rows of samples."""
    filled: Counter[int] = Counter()
    for row in earlier:
        cells = [(sort, _sort_of([cell])) for sort, cell in zip(sorts, row, strict=False)]
        if len(row) == len(sorts) and all(sort in ("empty", own) for sort, own in cells):
            numbers = [at for at, cell in enumerate(cells) if cell == ("empty", "number")]
            filled.update([] if ("empty", "text") in cells else numbers)
    return [at for at, count in filled.items() if count >= 3]


def _check_thousands(file: InputFile, cells: list[str]) -> None:
    marked = [cell for cell in cells if "," in cell or "." in cell]
    hundreds = any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells)
    if marked and hundreds and all(map(_THOUSANDS.fullmatch, marked)):
        raise BadInputError(
            f"{file}: {marked[0]!r} may hold a decimal mark or a thousands separator. "
            "Pass --decimal point or --decimal comma."
        )


def _find_first_line(file: InputFile, lines: list[str], layout: TableLayout) -> int:
    numbered = [(at, line) for at, line in enumerate(lines) if line.strip(' \t,;|"')]
    numbered = [(at, line) for at, line in numbered if not is_comment(line)]
    for position, (at, line) in enumerate(numbered):
        cells = split(line, layout.separator)
        if len(cells) <= layout.columns[-1] or not is_sample_row(cells, layout):
            continue
        below = [split(line, layout.separator) for _, line in numbered[position + 1 : position + 5]]
        sampled = [is_sample_row(row, layout) for row in below]
        # A row of units may have a dash for a column with none.
        is_heading = _all_text([cells[at].strip("-") for at in layout.columns])
        if is_heading or 2 * sum(sampled) < len(below):
            continue
        # Numbers that a row of names follows are settings.
        if any(len(row) > layout.columns[-1] > 0 and _all_text(row) for row in below[:2]):
            continue
        if not (below and _counts_columns(cells, below[0])):
            return at
    raise _no_table(file)


def _all_text(cells: list[str]) -> bool:
    return all(to_value(cell) is None for cell in cells if cell)


def _counts_columns(cells: list[str], below: list[str]) -> bool:
    """Tell whether the row is `0,1,2`, as pandas names columns, above a row of fractions."""
    names = [cell for cell in cells if cell]
    counted = len(names) > 1 and names == [str(number) for number in range(len(names))]
    return counted and all("." in cell for cell in below[-len(names) :])
