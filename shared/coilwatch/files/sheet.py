"""A small table with named columns, as people type one, such as a manifest or a fleet file."""

import logging
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from coilwatch.errors import BadInputError
from coilwatch.files.tables import NoHeaderError, Table, read_table

log = logging.getLogger(__name__)

_MOST_ROWS = 1_000_000
_FORMULA = re.compile(r"['\s]*[-+=@]")
_TOTAL = re.compile(
    r"(?:[a-z]+ |sub-?)?(?:totals?|totale|totaal|(?:gesamt)?summe|gesamt|sum|average|Σ|итого|合计)"
    r"(?: *\(.*\)| [a-z]{2,})*[\s:=>.]*"
    r"|(?:all|overall|count|mean|\d+ (?:assets|units|transformers|rows|records|files)):?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"\*+ |(?:notes?|source):|(?:exported|generated|printed) (?:on|by|at) |end of ", re.IGNORECASE
)
_RULE = re.compile(r"[-=_`~*]{3,}")
_UNSEEN = {0xA0: " ", 0x200B: None, 0xFEFF: None}
"""What comes along with text that is pasted from a web page."""
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run. Reading takes it off."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def read_sheet(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...] = (), others: bool = True
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number and its cells that are not empty, by column.

    Comments, repeated headers, totals and unknown columns are passed over. Without `others`, what
    could be a lost value is refused: a column that resembles a known one, or a cell under none.
    """
    table = _find_table(path, required)
    header, known = list(map(_column, table.header)), (*required, *optional)
    _check_header(f"{path}, row {table.header_line}", header, known, others)
    for row, cells in table.rows:
        if row > _MOST_ROWS:
            raise BadInputError(f"{path} has over {_MOST_ROWS:,} rows, the most for such a table")
        named = {c: cell for c, cell in zip(header, cells, strict=False) if cell and c in known}
        empty = [column for column in required if column not in named]
        is_heading = not empty and all(_column(named[c]) == c for c in required)
        first = next(filter(None, cells))
        # With one required column, a comment or a total would otherwise pass for a whole row.
        is_loose = empty or [first] == [*map(named.get, required)]
        is_footnote = _FOOTNOTE.match(first) and sum(map(bool, cells)) == 1
        is_note = cells[0].startswith("#") or _RULE.fullmatch(first) or is_footnote
        if not named or is_heading or (is_loose and is_note):
            continue
        if is_loose and _TOTAL.fullmatch(first[:80]):
            log.warning("%s, row %d: %r is taken for a total, and passed over", path, row, first)
            continue
        if broken := next(filter(_CONTROL.search, named.values()), None):
            raise BadInputError(f"{path}, row {row}: {broken[:40]!r} holds a control character")
        if empty:
            raise BadInputError(f"{path}, row {row}: the {empty[0]} is empty. Fill it in.")
        if not others and sum(map(bool, cells)) > sum(map(all, zip(header, cells, strict=False))):
            advice = (
                f"Quote text that holds {table.delimiter!r}." if table.delimiter else "Name it."
            )
            raise BadInputError(f"{path}, row {row} has a cell under no column. {advice}")
        yield row, {column: _as_typed(cell) for column, cell in named.items()}


def _as_typed(cell: str) -> str:
    """Undo `as_text`, and join the accents that macOS stores apart from their letters."""
    cell = cell.removeprefix("'") if _FORMULA.match(cell) else cell
    return normalize("NFC", cell.translate(_UNSEEN))


def _column(heading: str) -> str:
    """Return `rating_kva` for `Rating (kVA)`."""
    return re.sub(r"[\s_()\[\]:*-]+", "_", heading.lstrip("# ").lower()).strip("_")


def _find_table(path: Path, required: tuple[str, ...]) -> Table:
    try:
        return read_table(path, lambda cells: set(required) <= set(map(_column, cells)))
    except NoHeaderError as error:
        *first, last = required
        columns = f"columns {', '.join(first)} and {last}" if first else f"column {last}"
        raise BadInputError(
            f"{path} has no header row that names the {columns}. "
            f"It starts with {error.first_row!r}."
        ) from None


def _check_header(place: str, header: list[str], known: tuple[str, ...], others: bool) -> None:
    absent = [column for column in known if column not in header]
    for column in filter(None, header):
        if column in known and header.count(column) > 1:
            raise BadInputError(f"{place}: two columns are named {column}")
        if others or column in known:
            continue
        # `rating`, `kva` and `rating_mva` may all be meant for `rating_kva`.
        words = set(column.split("_"))
        alike = [each for each in absent if words <= set(each.split("_"))]
        if alike := get_close_matches(column[:80], absent, 1, 0.65) or alike:
            raise BadInputError(
                f"{place}: no column is called {column[:40]!r}. If it is {alike[0]}, name it so; "
                f"if not, give it a name unlike these: {', '.join(known)}."
            )
        log.warning("%s: the column %r is not known, and is passed over", place, column[:40])
