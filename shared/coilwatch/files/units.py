"""What a unit says: a channel's kind, or the length of a time step."""

import re
from functools import lru_cache

from coilwatch.signals.sources import Kind

_ELECTRICAL = {"v", "mv", "uv", "kv", "volt", "volts", "a", "ma", "ka", "amp", "amps", "ampere"}
_OTHERS = {"n", "newtons", "kpa", "°c", "%", "db", "rpm", "oe", "a/m", "kg"}
_MOTION = re.compile(r"(?:[nucm]?m|in|ft)/s|ips|[um]m|mils?")
_BOUND = r"(?:±|\+/?-|-)? ?\d+(?:\.\d+)?"
_RANGE = rf"(?:{_BOUND} ?(?:\.{{2,3}}|…|to) ?\+?\d+(?:\.\d+)?|(?:±|\+/?-) ?\d+(?:\.\d+)?|[1-9]\d*)"
_RANGED = re.compile(
    rf"(?:(?:range|fs|max)[:=]? ?)?{_RANGE} ?([^\d\s.]\S*)(?: range| fs| max)?"
    rf"|([^\s,;]+)[,;]? ?(?:range )?[ ±]{_RANGE} ?\S*",
    re.IGNORECASE,
)
"""A unit beside a sensor's range, such as `±16 g` or `g, ±16`."""
_DETECTOR = re.compile(r"[ _,]*(?:rms|peak|pk|(?-i:(?<!a))p-?p)$", re.IGNORECASE)
_GARBLED_MICRO = re.compile(
    r"^(?:\?|[^\0-\x7f±°\u0300-\u1fff\u2200-\ufffc]{1,2})(?=(?:[TVAgsm]|Pa|m/s.*)$)"
)
"""Micro is the one prefix outside ASCII, so it is what another code page has turned into these."""
_GARBLED_SQUARE = re.compile(r"(?<=/s)(?:\?|[^\0-\x7f]{1,2})$")
_SYMBOLS = {
    **{"milli-?": "m", "micro(?!n)-?": "u", "nano": "n", "centi": "c", "kilo": "k"},
    **{"met(?:er|re)s?": "m", "inch(?:es)?": "in", "feet|foot": "ft", "sec(?:ond)?s?": "s"},
    **{"teslas?": "t", "per": "/", "squared": "2", "⁻": "-", "¹": "1", "[·.*_]": ""},
    **{"(?<!/)s-2$|/s/s$|(?<=^m)(?:p?s2|ss)$": "/s2", "s-1$": "/s"},
}
"""Each pattern in a unit's plain spelling, and what it stands for. They apply in this order."""
_LONGEST = 100
_UNCALIBRATED = {"counts", "lsb", "adc", "eu", "fs", "raw"}
_SECONDS = {
    "": 1.0,
    "m": 1e-3,
    "milli": 1e-3,
    "u": 1e-6,
    "micro": 1e-6,
    "n": 1e-9,
    "nano": 1e-9,
}
_TIMES = {
    prefix + name: seconds
    for prefix, seconds in _SECONDS.items()
    for name in ("s", "sec", "secs", "second", "seconds")
} | {"min": 60.0}
_PLAIN_SPELLING = str.maketrans({"²": "2", "µ": "u", "μ": "u", "^": None, " ": None})
_SPELLINGS = {
    unit.lower().translate(_PLAIN_SPELLING): unit
    for unit in (
        *(
            f"{length}/s{end}"
            for length in ("m", "cm", "mm", "µm", "in", "ft")
            for end in ("", "²")
        ),
        *("mg", "µg", "T", "mT", "µT", "nT"),
    )
} | {
    **{"g's": "g", "g-force": "g", "gforce": "g", "gal": "cm/s²", "mgs": "mG", "mgauss": "mG"},
    **{"micron": "µm", "microns": "µm"},
}


def plain(unit: str) -> str:
    return unit.lower().translate(_PLAIN_SPELLING)


@lru_cache(maxsize=1024)
def tidy_unit(text: str) -> str:
    """Return a stated unit without brackets or a range, in a spelling that windows can convert."""
    stated = text.strip().strip("()[]").strip()[:_LONGEST]
    if plain(stated) in ("", "none", "-"):
        return ""
    ranged = _RANGED.fullmatch(stated)
    for unit in (stated, *([ranged[1] or ranged[2]] if ranged else [])):
        unit = _GARBLED_SQUARE.sub("²", _DETECTOR.sub("", unit))
        if not _is_known(unit):
            unit = _respelt(_GARBLED_MICRO.sub("µ", unit))
        if _is_known(unit) or (not ranged and plain(unit) in _TIMES):
            return unit
    return stated


def has_range(text: str) -> bool:
    return bool(_RANGED.fullmatch(text.strip()))


def _respelt(unit: str) -> str:
    """Return `m/s²` for `meters/sec^2` or `m·s⁻²`."""
    spelling = plain(unit)
    for words, symbol in _SYMBOLS.items():
        spelling = re.sub(words, symbol, spelling)
    return _SPELLINGS.get(spelling, unit)


def kind_of_unit(unit: str) -> Kind | None:
    """Return the kind that is measured in `unit`. Any sensor may put out volts."""
    if unit in ("G", "mG"):  # gauss, or an accelerometer's g in capitals
        return None
    return next((kind for kind in Kind if plain(unit) in kind.definition.evident_units), None)


def suits(unit: str, kind: Kind) -> bool:
    """Tell whether a channel of `kind` is expected to be in `unit`."""
    return plain(unit) in {"", *kind.definition.unit_factors, *_ELECTRICAL, *_UNCALIBRATED}


def is_unit(text: str) -> bool:
    return _is_known(tidy_unit(text))


def is_motion(unit: str) -> bool:
    """Tell a unit of velocity or of displacement."""
    return bool(_MOTION.fullmatch(plain(unit)))


def _is_known(unit: str) -> bool:
    known = (_ELECTRICAL, _OTHERS, _UNCALIBRATED, *(k.definition.evident_units for k in Kind))
    return any(plain(unit) in units for units in known) or is_motion(unit)


def rate_of(step_s: float) -> float:
    """Return 50000 for 2e-5, where division alone gives 49999.99999999999."""
    return float(f"{1 / step_s:.12g}")


def seconds_in(unit: str) -> float | None:
    return _TIMES.get(plain(tidy_unit(unit)))
