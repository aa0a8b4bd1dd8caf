"""Where a log's table has its times, and whether it has one row a time or one row a tag."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.cells import to_number
from coilwatch.files.logs.columns import is_named
from coilwatch.files.logs.dates import is_date
from coilwatch.files.logs.times import split_stamp

_TIME = re.compile(r"time|date|stamp|epoch|unix|zeit|datum|fecha|hora|heure|^ts?$|^$", re.I)
_TIME_HEADING = re.compile(r"time|date|stamp", re.I)
_DATE_PARTS = "year", "month", "day", "hour", "minute|min", "second|sec"
_TAG = (
    r"(?:tag|point|variable|signal|parameter|item|sensor|channel|metric|field|node|entity"
    r"|datasource)(?:name|id|path)?"
)
_VALUE = r"(?:v|val|value|varvalue|reading|measurement|wert|valor|valeur)"
_QUALITY = r".*(?:quality|status|statuscode)"
_OPC_GOOD, _OPC_UNCERTAIN = "192", 64
_ASSET = r"(?:asset|turbine|transformer|equipment|device)(?:id|name)?|unitid"


class NotALogError(BadInputError):
    """The table has no dates, or its rows are a waveform's."""


@dataclass(frozen=True)
class QualityColumn:
    index: int
    has_opc_codes: bool
    """Elsewhere, 0 often means good."""

    def is_bad(self, row: list[str]) -> bool:
        cell = row[self.index]
        if self.has_opc_codes and cell.isdecimal():
            return float(cell) < _OPC_UNCERTAIN
        return cell[:3].casefold() == "bad"


@dataclass(frozen=True)
class LogLayout:
    """Columns, by index."""

    times: list[tuple[int, ...]]
    """Each is one column, a date's and a clock's, or those from the year on. A value is dated by
    the last on its left."""
    tag: int | None
    value: int | None
    unit: int | None
    qualities: dict[int, QualityColumn]
    """By the column of values that each speaks of."""
    asset: int | None

    def time_of(self, column: int) -> int:
        return max([0, *(n for n, columns in enumerate(self.times) if columns[0] < column)])


def stamp_of(row: list[str], columns: tuple[int, ...]) -> str:
    cells = [row[at] for at in columns]
    if len(cells) < 4:
        return " ".join(cells)
    clock = ":".join(cell.zfill(2) for cell in [*cells[3:], "0"][:3])
    return f"{'-'.join(cells[:3])} {clock}"


def find_header(rows: list[list[str]]) -> int:
    """Return which of a table's first rows names the time. Loggers put full rows above it."""
    for at, cells in enumerate(rows):
        if at and any(split_stamp(cell).seconds is not None or is_date(cell) for cell in cells):
            break
        if cells[0] != "#datatype" and any(map(_TIME_HEADING.search, cells)):
            return at
    return 0


def find_layout(
    where: str, header: list[str], head: list[list[str]], time_names: Sequence[str]
) -> LogLayout:
    names = [re.sub(r"[\W_]", "", heading.casefold()) for heading in header]

    def named(pattern: str) -> int | None:
        return next((at for at, name in enumerate(names) if re.fullmatch(pattern, name)), None)

    chosen = tuple(at for n in time_names for at, h in enumerate(header) if is_named(h, n))
    parts = tuple(takewhile(lambda at: at is not None, map(named, _DATE_PARTS)))
    times = [chosen] if chosen else _find_times(header, head)
    if not times and len(parts) >= 4:
        times = [tuple(at or 0 for at in parts)]
    if not times:
        raise NotALogError(
            f"{where} has no column of dates and times under its header {', '.join(header)[:200]}. "
            "Name it with --reading time=COLUMN, or pass --signal if the file is a recording."
        )
    tag, value = named(_TAG), named(_VALUE)
    tag = named("(?:var)?name") if tag is None else tag
    value = named("state") if value is None and named("entityid") is not None else value
    qualities = [
        QualityColumn(at, any(row[at] == _OPC_GOOD for row in head))
        for at, name in enumerate(names)
        if re.fullmatch(_QUALITY, name)
    ]
    if tag is None or value is None:
        beside = {one.index - 1: one for one in qualities}
        return LogLayout(times, None, None, None, beside, named(_ASSET))
    best = {value: max(qualities, key=lambda one: one.has_opc_codes)} if qualities else {}
    unit = named("units?|uom|engunits?")
    return LogLayout(times[:1], tag, value, unit, best, named(_ASSET))


def _find_times(header: list[str], head: list[list[str]]) -> list[tuple[int, ...]]:
    kinds = [_kind(heading, [row[at] for row in head]) for at, heading in enumerate(header)]
    stamps = [at for at, kind in enumerate(kinds) if kind == "stamp"]
    if "clock" in kinds and (dated := [at for at, kind in enumerate(kinds) if kind == "date"]):
        return [(dated[0], kinds.index("clock"))]
    if len(stamps) > 1 and stamps[1] == stamps[0] + 1:  # local and UTC, or a period's two ends
        moving = [at for at in stamps if len({row[at] for row in head}) > 1] or stamps
        return [(next((at for at in moving if "utc" in header[at].casefold()), moving[0]),)]
    return [(at,) for at in stamps or [at for at, kind in enumerate(kinds) if kind == "date"][:1]]


def _kind(heading: str, cells: list[str]) -> str:
    """Tell a column of stamps, of dates or of clocks. Numbers are times only under such a name."""
    cells = [c for c in cells if c and (_TIME.search(heading) or to_number(c) is None)]
    stamps = list(map(split_stamp, cells))
    dated = [stamp for stamp in stamps if is_date(stamp.date)]
    if 2 * len(dated) > len(stamps):
        return "stamp" if any(stamp.seconds for stamp in dated) else "date"
    clocks = [stamp for stamp in stamps if not stamp.date and stamp.seconds is not None]
    return "clock" if 2 * len(clocks) > len(stamps) else ""
