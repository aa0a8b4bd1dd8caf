"""What a file's settings state: the lines above a table, or the attributes of an array."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from coilwatch.files.formats.delimited.cells import to_number
from coilwatch.files.units import rate_of, seconds_in, tidy_unit

Settings = list[list[str]]
"""Rows of cells, in which a value stands after or below its key."""

_SAMPLE_RATE = (
    r"(?:(?:ni|daq|adc|actual|nominal|effective)[ _-]?)?"
    r"(?:sampl(?:e|ing)|scan|acquisition|data)[ _.-]?(?:rate|freq(?:uency)?)"
    r"|samples[ _]per[ _]sec(?:ond)?|abtast(?:rate|frequenz)|fs|sr|srate|sfreq|odr"
)
RATE = f"{_SAMPLE_RATE}|rate"
"""A bare `rate` may be a shaft's, so any other key comes before it."""
INTERVAL = (
    r"(?:sampl(?:e|ing)|time|x)[ _]?(?:interval|period|increment|step|incr)"
    r"|increment|t?interval|delta[ _]?[xt]|dt|(?-i:Ts)"
)
COUNT = r"record[ _]?length|(?:(?:number|no\.?) of |total )?(?:samples|(?:data )?points)"
LINE = r"(?:line|mains|grid)[ _]?(?:freq(?:uency)?|hz)"
UNIT_KEY = re.compile(
    r"(?:(?:y|v|vert|vertical|eng\w*|channel|value)[ _]?)?units?(?:[ _]?(?:label|string))?"
    r"|NI_UnitDescription",
    re.IGNORECASE,
)
LONGEST_LINE = 1_000

_HERTZ = re.compile(r"([kKMG]?)(?i:hz|sa?/s|sps|samples/s(?:ec(?:ond)?)?)")
_RATE_UNIT = re.compile(rf"(?:{RATE})[ _]?units?", re.IGNORECASE)
_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_VALUE = re.compile(r"(?:\w+:)?\s*([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s*([^\s\d,;]*)")


def as_settings(attributes: Mapping[str, object]) -> Settings:
    return [[key[:LONGEST_LINE], str(value)[:LONGEST_LINE]] for key, value in attributes.items()]


def stated_rate(settings: Settings) -> float | None:
    units = {row[0].lower(): row[1] for row in settings if len(row) == 2}
    rate_unit = next((units[key] for key in units if _RATE_UNIT.fullmatch(key)), "Hz")
    for number, unit in chain(*(stated_numbers(settings, key) for key in (_SAMPLE_RATE, "rate"))):
        if hertz := _HERTZ.fullmatch(unit or rate_unit):
            return number * _PREFIXES[hertz[1]]
    for number, unit in stated_numbers(settings, INTERVAL):
        if seconds := seconds_in(unit or "s"):
            return rate_of(number * seconds)
    return None


def stated_unit(attributes: Mapping[str, object], channel: int = 0) -> str:
    """A list of units has one for each channel. CF gives times in `seconds since` a date."""
    for value in (value for key, value in attributes.items() if UNIT_KEY.fullmatch(key)):
        stated = "".join(map(str, value[channel:][:1])) if isinstance(value, list) else str(value)
        if unit := tidy_unit(stated.partition(" since ")[0]):
            return unit
    return ""


def stated_numbers(settings: Settings, keys: str) -> Iterator[tuple[float, str]]:
    """Yield each positive number, and its unit, that stands after or below one of the keys."""
    key = re.compile(
        rf"(?:{keys})(?:\s*[(\[](?P<bracketed>[^)\]]*)[)\]]"
        r"|(?:_|(?: in)? ?(?=k?hz\b))(?P<suffix>\w+))?"
        r"(?:\s*[:=]\s*|\s+|$)(?P<rest>.*)",
        re.IGNORECASE,
    )
    for row, below in zip(settings, [*settings[1:], []], strict=False):
        # Split at spaces, a key of two words is in two cells.
        for at, cell in [*enumerate(row), (len(row), " ".join(row)[:LONGEST_LINE])]:
            if not (found := key.fullmatch(cell)):
                continue
            after = f"{found['rest']} {' '.join(row[at + 1 : at + 3])}".strip()
            under = "" if found["rest"] else "".join(below[at : at + 1])
            stated = _VALUE.match(after) or _VALUE.fullmatch(under)
            if not stated or re.fullmatch(r"\d{1,3},\d00", stated[1]):  # 25.6 or 25600?
                continue
            if (number := to_number(stated[1])) and 1e-15 < number < 1e15:
                yield number, found["bracketed"] or found["suffix"] or stated[2]
