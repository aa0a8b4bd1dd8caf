"""Which quantity a heading or a tag stands for, and in what unit."""

import re
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from coilwatch.files.logs.options import LogOptions, LogQuantity

Values = NDArray[np.float64]

_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")
_DEGREES = re.compile(r"[°º]|deg", re.IGNORECASE)
_PHASE = r"(?:(?:phase|ph|l) ?)?[123abcuvwrst]"
_UNIT_WORDS = r"(?: (?:avg|mean|rms|deg|°|c|f|degc|degf|a|ka|amps?|v|kv|pu|pct|percent|%))*"
_PLAIN = {
    LogQuantity.AMBIENT: r"(?:(?:temp|temperature|t) )?(?:amb|ambient|room|air)(?: temp\w*)?|ati",
    LogQuantity.TEMPERATURE: r"(?:(?:temp|temperature) )?(?:[hl]v )?(?:winding|wdg|coil)"
    rf"(?: temp\w*)?(?: ?{_PHASE})?(?: temp\w*)?"
    rf"|temp(?:erature)?(?: ?{_PHASE})?|{_PHASE} temp\w*|[ow]ti",
    LogQuantity.CURRENT: rf"(?:i|current) ?{_PHASE}|{_PHASE} current|current",
    LogQuantity.VOLTAGE: rf"(?:[vu]|voltage) ?{_PHASE}|{_PHASE} voltage|voltage",
    LogQuantity.LOAD: r"load(?:ing)?",
    LogQuantity.POWER_FACTOR: r"pf|power factor|cos ?(?:phi|φ)",
    LogQuantity.LEADING: r"leading|lead lag",
    LogQuantity.REVERSE_FLOW: r"reverse flow",
    LogQuantity.FANS: r"fans?(?: ?\d)?(?: (?:on|running|state|status))?",
}
_PATTERNS = {quantity: re.compile(f"(?:{p}){_UNIT_WORDS}") for quantity, p in _PLAIN.items()}
TEMPERATURES = (LogQuantity.TEMPERATURE, LogQuantity.AMBIENT)
_TEMPERATURE_UNITS = {
    **dict.fromkeys(("c", "℃", "celsius"), "°C"),
    **dict.fromkeys(("f", "℉", "fahrenheit"), "°F"),
    **dict.fromkeys(("k", "kelvin"), "K"),
}


def is_named(heading: str, name: str) -> bool:
    """Match in any letter case, with or without a unit in brackets. `*` stands for any text."""
    wanted, whole = (" ".join(text.casefold().split()) for text in (name, heading))
    spellings = whole, _BRACKETED.sub("", whole)
    pattern = wanted.replace("[", "[[]")
    return any(spelling == wanted or fnmatchcase(spelling, pattern) for spelling in spellings)


def quantity_of(heading: str, options: LogOptions) -> LogQuantity | None:
    if chosen := {q: names for q, names in options.columns.items() if q is not LogQuantity.TIME}:
        named = (q for q, names in chosen.items() if any(is_named(heading, n) for n in names))
        return next(named, None)
    words = " ".join(re.findall(r"[^\W_]+|[%°]", _BRACKETED.sub("", heading).casefold()))
    return next((q for q, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)


def place_of(heading: str) -> str:
    return " ".join((_BRACKETED.sub("", heading) if unit_of(heading) else heading).split())


def unit_of(heading: str) -> str:
    """Return the unit in a heading's closing brackets, unless they hold a phase or a number."""
    bracketed = _BRACKETED.search(heading)
    text = bracketed[1].strip() if bracketed else ""
    return "" if re.fullmatch(r"(?:phase )?(?:l?\d+|[br-uw])", text, re.IGNORECASE) else text


def stated_unit(heading: str, unit: str) -> str:
    """Return in plain letters the unit that is given, else the heading's, else its last word."""
    last_word = re.split(r"[\s_]", heading)[-1]
    if degrees := re.search(r"[°º] ?[CF]\b", heading):
        unit = unit or degrees[0]
    return re.sub(r"deg(?:rees?)?|[\s°º.]", "", (unit or unit_of(heading) or last_word).casefold())


def temperature_unit(heading: str, unit: str = "") -> str:
    """Return `°C`, `°F` or `K`, or nothing if none is stated. A last word `C` may be a phase."""
    plain = stated_unit(heading, unit)
    is_phase = plain == "c" and not (unit or unit_of(heading) or _DEGREES.search(heading))
    return "" if is_phase else _TEMPERATURE_UNITS.get(plain, "")


def in_standard_unit(values: Values, quantity: LogQuantity, unit: str) -> Values:
    """Convert to °C, amperes, volts or per unit."""
    if quantity in TEMPERATURES:
        return (values - 32) / 1.8 if unit == "°F" else values - 273.15 if unit == "K" else values
    if (quantity, unit) in ((LogQuantity.CURRENT, "ka"), (LogQuantity.VOLTAGE, "kv")):
        return values * 1000
    is_share = quantity in (LogQuantity.LOAD, LogQuantity.POWER_FACTOR)
    if quantity is LogQuantity.LOAD_PERCENT or (is_share and unit in ("%", "pct", "percent")):
        return values / 100
    return values
