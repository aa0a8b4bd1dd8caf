"""A log's time stamps, to UTC: any spelling of the clock, any zone, and summer time."""

import re
from array import array
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import inf, nan
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.cells import to_number
from coilwatch.files.logs.dates import parse_dates

Times = NDArray[np.int64]
"""Unix nanoseconds, with 0 for a stamp that could not be read."""

_DAY_S = 86_400
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_LAST_S = 7e9
_TAIL = r"\s*(?:([ap])\.?\s?m\b\.?)?\s*((?-i:[A-Z]{1,5})\b|utc|z\b)?\s*([-+−]\d\d?(?::?\d\d)?)?"
_CLOCKS = tuple(
    re.compile(clock + _TAIL + r"(?:\[\S+\])?", re.IGNORECASE)
    for clock in (
        r"(?<![\d:])(\d\d?)[:h](\d\d)(?::(\d\d)(?:[.,:](\d+))?)?",
        r"(?<=\d[ T_])(\d\d?)[-.](\d\d)(?:[-.](\d\d)(?:[.,](\d+))?)?(?![\d.])",
        r"(?<=^\d{8})[ T_-]?(\d\d)(\d\d)(?:(\d\d)(?:[.,](\d+))?)?(?!\d)",
    )
)
_ZONES_H = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    **{"WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
"""Those with one usual meaning. CST, IST and BST have several, and need --timezone."""


class Stamp(NamedTuple):
    date: str
    """As written, and empty if there is only a clock."""
    seconds: float | None
    """Since midnight, and None if there is only a date."""
    offset_s: float = nan
    """East of UTC. NaN if no zone is stated, and infinite if its abbreviation is not known."""


def split_stamp(text: str) -> Stamp:
    for pattern in _CLOCKS:
        if clock := pattern.search(text):
            if (read := _read_clock(clock.groups())) is None:
                return Stamp("", None)
            rest = f"{text[: clock.start()].removesuffix('T')} {text[clock.end() :]}"
            return Stamp(rest.strip(" ,_-"), *read)
    number = to_number(text) or 0.0
    if 20_000 < number < 80_000:
        days, seconds = divmod(round(number * _DAY_S), _DAY_S)
        return Stamp(str(_SPREADSHEET_EPOCH + timedelta(days)), seconds)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 < number / per_second < 4e9:
            return Stamp("1970-01-01", number / per_second, 0)
    return Stamp(text, None)


@lru_cache(maxsize=4096)
def _read_clock(groups: tuple[str | None, ...]) -> tuple[float, float] | None:
    hours, minutes, seconds = (int(part or 0) for part in groups[:3])
    fraction, half, zone, offset = groups[3:]
    if hours > 24 or minutes > 59 or seconds > 60:
        return None
    if half:
        hours = hours % 12 + 12 * (half.lower() == "p")
    offset_s = 3600 * _ZONES_H.get(zone.upper(), inf) if zone else nan
    offset_s = _offset_s(offset) if offset else offset_s
    return hours * 3600 + minutes * 60 + seconds + float(f"0.{fraction or 0}"), offset_s


def _offset_s(text: str) -> int:
    digits = text[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return (int(hours) * 3600 + int(minutes) * 60) * (1 if text[0] == "+" else -1)


def parse_zone(name: str) -> tzinfo:
    """Read a name such as Europe/Lisbon, or an offset such as +05:30 or UTC-3."""
    if offset := re.fullmatch(r"(?:utc|gmt)?([-+][01]?\d(?::?[0-5]\d)?)", name, re.IGNORECASE):
        return timezone(timedelta(seconds=_offset_s(offset[1])))
    for known in available_timezones():
        if known.casefold() == name.casefold():
            return ZoneInfo(known)
    raise BadInputError(f"--timezone {name} is not known. Give one like Europe/Lisbon or +05:30.")


def zone_in(heading: str) -> tzinfo | None:
    """Return the zone that a heading states, as `time_utc` and `Date Time, GMT-05:00` do."""
    stated = re.search(r"(?:utc|gmt) ?([-+][01]?\d(?::?[0-5]\d)?)?", heading, re.IGNORECASE)
    return parse_zone(stated[1] or "+0") if stated else None


class TimeColumn:
    """Gathers a file's stamps. What they mean is settled only when all have been seen."""

    def __init__(self) -> None:
        self._dates: dict[str, int] = {}
        self._date_indexes, self._seconds, self._offsets_s = array("i"), array("d"), array("d")

    def add(self, text: str) -> None:
        day, seconds, offset_s = split_stamp(text)
        self._date_indexes.append(self._dates.setdefault(day, len(self._dates)))
        self._seconds.append(seconds or 0.0)
        self._offsets_s.append(offset_s)

    def resolve(
        self, zone: tzinfo | None, order: str | None, where: str, tags: NDArray[np.int32] | None
    ) -> tuple[Times, bool]:
        """Return the times, and whether any was taken as UTC for want of a zone."""
        days = parse_dates(list(self._dates), order, where)
        midnights_s = np.array([(d - _EPOCH.date()).days * _DAY_S if d else nan for d in days])
        local_s = midnights_s[np.array(self._date_indexes)] + self._seconds
        local_s[(local_s < _DAY_S) | (local_s > _LAST_S)] = nan
        offsets_s = np.array(self._offsets_s)
        naive = ~np.isfinite(offsets_s) & np.isfinite(local_s)
        if zone is None and np.isinf(offsets_s[naive]).any():
            raise BadInputError(f"{where}: its times' zone has several meanings. Pass --timezone.")
        tags = np.zeros(len(local_s), np.int32) if tags is None else tags
        offsets_s[naive] = _zone_offsets_s(local_s[naive], tags[naive], zone or UTC)
        milliseconds = np.nan_to_num(np.round((local_s - offsets_s) * 1e3)).astype(np.int64)
        return milliseconds * 10**6, zone is None and bool(naive.any())


def _zone_offsets_s(
    local_s: NDArray[np.float64], tags: NDArray[np.int32], zone: tzinfo
) -> NDArray[np.float64]:
    """The hour that comes twice when summer time ends is told apart by the order of the rows."""
    hours, of_row = np.unique(local_s // 1800 * 1800, return_inverse=True)
    clocks = [(_EPOCH + timedelta(seconds=at)).replace(tzinfo=zone) for at in hours.tolist()]
    first, second = (
        np.array(
            [(c.replace(fold=fold).utcoffset() or timedelta()).total_seconds() for c in clocks]
        )
        for fold in (0, 1)
    )
    offsets_s = first[of_row]
    twice: dict[tuple[int, int], list[int]] = {}
    for row in np.flatnonzero((first > second)[of_row]).tolist():
        twice.setdefault((int(local_s[row] // _DAY_S), int(tags[row])), []).append(row)
    steps = np.diff(local_s)
    is_newest_first = (steps < 0).sum() > (steps > 0).sum()
    for listed in twice.values():
        rows = np.array(listed[::-1] if is_newest_first else listed)
        steps = np.diff(local_s[rows], prepend=-np.inf)
        later = rows[np.cumsum(steps < 0) > 0 if (steps < 0).any() else steps == 0]
        offsets_s[later] = second[of_row[later]]
    return offsets_s
