"""What the lines above a table say: the names and units of its columns, and its sample rate."""

import re
from dataclasses import dataclass

from coilwatch.files.formats.delimited.cells import SPACES, split
from coilwatch.files.formats.delimited.table_layout import TableLayout
from coilwatch.files.formats.settings import (
    COUNT,
    INTERVAL,
    LINE,
    LONGEST_LINE,
    RATE,
    UNIT_KEY,
    stated_numbers,
    stated_rate,
)
from coilwatch.files.units import has_range, is_unit, seconds_in, tidy_unit
from coilwatch.signals.sources import Channel

_TIME_NAME = re.compile(
    r"(?:(?:rel|relative|abs|absolute|elapsed|date|utc|local|unix|sample)[ _/-]?)?"
    r"(?:time(?:[ _-]?stamps?)?|zeit|temps|tiempo|tempo|elapsed|epoch)(?:[ _/,(\[].*)?",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"(.*?)\s*([(\[])([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(
    r"(.+?)(?:_| in |, ?| ?/ ?| |(?<=[a-zA-Z])[-.](?=[a-zµ][a-zA-Z]$))"
    r"(m_s2|[ucm]?m/s.{0,2}|in/s.{0,2}|[^_/ ()\[\]]+)"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_SENSITIVITY = re.compile(r"(?:[\d.]+ ?)?(?:m?V|pC|LSB|counts|g) ?/ ?(?:g|LSB|m?T|Pa)\b")
_IN_G = re.compile(r".*g|(?i:.*(?:acc|vib|flux|field).*)G")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d{}<>", "()[]()()")
_CLOCK_NAME = re.compile(r"ts?|clock|timer|stamp|ticks?|.*time", re.IGNORECASE)
"""Alone these may name a signal. Before a unit of time they cannot."""
_LIKE_A_UNIT = re.compile(r"[a-zµ]{1,4}/[a-z]{1,3}\^?[2²]?|[a-zµ]?(?:Wb|Gs)")
_NAME_KEY = re.compile(r"signals?|(?:trace|channel|signal|column)[ _]?names?", re.IGNORECASE)


@dataclass(frozen=True)
class Headings:
    channels: tuple[Channel, ...]
    """One for each of the layout's columns, a column of times included."""
    units: tuple[str, ...]
    """What the settings give for each column, should it hold a signal and have no unit."""
    names: tuple[str, ...]
    """The whole header row, with the columns that hold no numbers."""
    rate_hz: float | None
    line_hz: float | None
    samples: float | None


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name) or (seconds_in(name) and len(name) > 2))


def split_unit(heading: str) -> Channel:
    """Read `Top (mT)`, `Top [mT]` or `top_mT`."""
    heading = heading.removesuffix("()")
    stated = [*_BRACKETS.findall(heading), *heading.rpartition(")")[2].split()[-1:]]
    units = [unit for unit in stated if is_unit(unit) and not has_range(unit)]
    if units and any(has_range(unit) and is_unit(unit) for unit in stated):
        return Channel(heading, tidy_unit(units[0]))  # the range of `x (mg) (±16 g)` is no unit
    if bracketed := _BRACKETED.fullmatch(heading.translate(_WIDE_BRACKETS)):
        name, bracket, unit = bracketed.groups()
        is_scaled = is_unit(unit.rpartition(" ")[2])  # such as `0.01 g`, which is kept whole
        is_stated = bracket == "[" or is_unit(unit) or is_scaled or _LIKE_A_UNIT.fullmatch(unit)
        if is_stated or seconds_in(unit) or is_time_name(name):
            return Channel(name, tidy_unit(unit)) if not unit.isdigit() else Channel(heading)
    if units := list(filter(is_unit, _BRACKETS.findall(heading))):
        return Channel(heading, tidy_unit(units[0]))
    if sensitivity := _SENSITIVITY.search(heading):  # kept, so that it is warned of as unknown
        return Channel(heading, sensitivity[0])
    if suffixed := _SUFFIXED.fullmatch(heading):
        name, unit = suffixed.groups()
        # The last letter of `phase_a` or `flux_t` is no unit.
        spelled = is_unit(unit) and (
            len(unit) > 1 or " in " in heading or bool(_IN_G.fullmatch(heading))
        )
        if spelled or (seconds_in(unit) and (is_time_name(name) or _CLOCK_NAME.fullmatch(name))):
            return Channel(heading, tidy_unit(unit))
    if (
        joined := re.fullmatch("(?:time|t(?=micro|milli|nano))(.+)", heading, re.IGNORECASE)
    ) and seconds_in(joined[1]):
        return Channel(heading, joined[1] if len(joined[1]) > 1 else "")
    spelled_out = (len(heading) > 3 and is_unit(heading)) or (
        len(heading) > 1 and seconds_in(heading)
    )
    return Channel(heading, heading if spelled_out else "")


def read_headings(lines: list[str], layout: TableLayout) -> Headings:
    above = [line.lstrip("#%/ ") for line in lines[: layout.first_line] if line.strip(' \t,;|"')]
    beside = lines[layout.first_line : layout.first_line + 30] if layout.columns[0] > 1 else []
    rows = [_heading_cells(line, layout) for line in above]
    names, units = _names_and_units(rows[-3:], layout)
    settings = [*rows, *(split(line, layout.separator)[: layout.columns[0]] for line in beside)]
    channels = []
    listed = _stated(settings, _NAME_KEY, layout)
    for at, name in zip(layout.columns, listed, strict=True):
        channel = split_unit(_cell(names, at) or (name if listed.count(name) == 1 else ""))
        channels.append(Channel(channel.name, tidy_unit(_cell(units, at)) or channel.unit))
    return Headings(
        tuple(channels),
        tuple(map(tidy_unit, _stated(settings, UNIT_KEY, layout))),
        tuple(names),
        stated_rate(settings),
        next((number for number, _ in stated_numbers(settings, LINE)), None),
        next((number for number, _ in stated_numbers(settings, COUNT)), None),
    )


def _heading_cells(line: str, layout: TableLayout) -> list[str]:
    if layout.separator == SPACES and '"' not in line and len(line) < LONGEST_LINE:
        # Names may hold single spaces where wider ones part the columns, or before a unit.
        for gap in (r"\s+", r"\s{2,}|\t", r"\s+(?![\s(\[])"):
            if len(cells := re.split(gap, line.strip())) == layout.columns[-1] + 1:
                return cells
    return [cell[:LONGEST_LINE] for cell in split(line, layout.separator)]


def _cell(row: list[str], at: int) -> str:
    return row[at] if at < len(row) else ""


def _names_and_units(rows: list[list[str]], layout: TableLayout) -> tuple[list[str], list[str]]:
    def spans(row: list[str]) -> bool:
        filled = sum(bool(_cell(row, at)) for at in layout.columns)
        wide = len(row) > layout.columns[-1] or filled > 1
        is_setting = any(stated_numbers([row[:3]], "|".join([RATE, INTERVAL, COUNT, LINE])))
        return wide and 2 * filled >= len(layout.columns) and not is_setting

    def holds_units(row: list[str], other: list[str]) -> bool:
        """Tell a row of units from a header such as `millis,ax,ay`. `other` may hold the names."""
        cells = [cell for at in layout.columns if (cell := _cell(row, at))]
        if not cells or _TIME_NAME.fullmatch(cells[0]) or cells[0] == "t":
            return False
        signals = [cell for cell in cells if not seconds_in(cell)]
        known = [c[0] + c[-1] in ("()", "[]") or is_unit(c) or c == "-" for c in signals]
        if all(known) or not spans(other):
            return all(known)
        if len(signals) < len(cells) and any(map(is_time_name, other)):
            return True
        # `A,B,C` are names.
        return 2 * sum(known) >= len(known) and any(len(cell) > 1 for cell in cells)

    def is_keyed(row: list[str]) -> bool:
        """Tell a setting that has a value for each column from a header above an empty x."""
        keys = [_cell(row, at) for at in layout.blanks]
        return any(key and key[0] not in "xX" and not is_time_name(key) for key in keys)

    second_last, last = ([] if is_keyed(row) else row for row in [[], [], *rows][-2:])
    if holds_units(last, second_last):
        return (second_last if spans(second_last) else []), last
    if spans(last):
        return last, (second_last if spans(second_last) and holds_units(second_last, last) else [])
    # A remark may lie between the header and the samples.
    return (second_last if spans(second_last) and is_time_name(second_last[0]) else []), []


def _stated(settings: list[list[str]], keys: re.Pattern[str], layout: TableLayout) -> list[str]:
    """Return a value for each column, from a setting that gives one for each or one for all."""
    for row in settings:
        key, *values = re.split(r"\s*[:=]\s*", row[0]) if len(row) == 1 else row or [""]
        if not keys.fullmatch(key.rstrip(":= ")):
            continue
        values = [value.rpartition(":")[2] for value in values]  # as in `CH1:V`
        filled = [value for value in values if value]
        if len(filled) in (1, len(layout.columns)):
            return filled * (len(layout.columns) // len(filled))
        return [_cell(["", *values], at) for at in layout.columns]
    return [""] * len(layout.columns)
