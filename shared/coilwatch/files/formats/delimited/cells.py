"""A line of delimited text as cells, and a cell as a number."""

import csv
import re
from math import nan

SPACES = " "
"""As a separator, any run of white space."""

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([.,' \xa0\u202f])\d{3})(?:\1\d{3})*(?!\1)(?:[.,]\d+)?")
_ACCOUNTED = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
"""A negative number in a spreadsheet's accounting formats."""
_CLOCK = re.compile(
    r"(?:(?:\d{1,4}[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d\d?,? )\d{1,4},?[ T_]{1,2})?"
    r"(\d\d?):(\d\d)(?::(\d\d))?(?:[.,:](\d{1,24}))? ?([ap]m)? ?(?:z|utc|([-+]\d\d):?(\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_SPREADSHEET_ERROR = r"#n/a|#[a-z/0]+[!?]"
_NO_VALUE = re.compile(
    rf"-*|n/?a|null|none|[-+]?(?:nan|inf(?:inity)?|∞)|#+|{_SPREADSHEET_ERROR}", re.I
)
_COMMENT = re.compile(rf'[ "]*(?!{_SPREADSHEET_ERROR})(?:#|%|//)', re.IGNORECASE)
_LONGEST_NUMBER = 64
_AS_ASCII = {0x2212: "-", **{wide: chr(wide - 0xFEE0) for wide in range(0xFF0B, 0xFF1A)}}
"""The typographic minus, and full-width signs and digits."""


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if separator == SPACES else separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    return [cell.strip() for cell in cells]


def ungrouped(text: str, decimal: str | None, separator: str) -> str:
    """Take the thousands marks out of the numbers, where the decimal mark is known."""
    if not decimal or (mark := "," if decimal == "." else ".") not in text:
        return text
    start = r'(?<=")[-+]?' if mark == separator else r"(?<![\d.:])" + "(?<!,)" * (separator != ",")
    grouped = rf"{start}[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?![\d{mark}])"
    return re.sub(grouped, lambda number: number[0].replace(mark, ""), text)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def to_number(cell: str) -> float | None:
    """Return a cell's number: NaN if it says that there is none, and None if it is text.

    A lone point or comma is a decimal mark.
    """
    if len(cell) > _LONGEST_NUMBER:
        return None
    if not cell.isascii():
        cell = cell.translate(_AS_ASCII)
    if _NUMBER.fullmatch(pointed := cell.replace(",", ".")):
        return float(pointed)
    if grouped := _GROUPED.fullmatch(cell):
        return float(cell.replace(grouped[1], "").replace(",", "."))
    if negative := _ACCOUNTED.fullmatch(cell):
        size = to_number(negative[1] or negative[2])
        return size and -size
    return nan if _NO_VALUE.fullmatch(cell) else None


def to_time_of_day(cell: str) -> float | None:
    """Return the seconds since midnight. The date is not needed, so its order cannot mislead."""
    if not (clock := _CLOCK.fullmatch(cell)):
        return None
    first, second, third, fraction, half, zone_hours, zone_minutes = clock.groups()
    # A spreadsheet shows a time with a fraction as minutes and seconds alone.
    parts = ("0", first, second) if fraction and not third else (first, second, third or "0")
    hours, minutes, seconds = map(int, parts)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    if zone_hours:
        hours -= int(zone_hours)
        minutes -= int(zone_hours[0] + (zone_minutes or "0"))
    return (hours * 3600 + minutes * 60 + seconds) % 86_400 + float(f"0.{fraction or 0}")


def to_value(cell: str) -> float | None:
    number = to_number(cell)
    return to_time_of_day(cell) if number is None else number
