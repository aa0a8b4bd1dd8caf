"""What a unit says: a channel's kind, or the length of a time step."""

import re

from coilwatch.signals.sources import Kind

_ELECTRICAL = {"v", "mv", "uv", "kv", "volt", "volts", "a", "ma", "ka", "amp", "amps", "ampere"}
_OTHERS = {"n", "newtons", "kpa", "°c", "%", "db", "rpm"}
_MOTION = re.compile(r"(?:(?:[ucm]?m|in|inch|ft)/s(?:ec)?|ips|[um]m|mils?)(?:rms|pk|peak|p-?p)?")
_RANGE = r"(?:(?:±|\+/?-) ?\d+(?:\.\d+)?|[1-9]\d*)"
_RANGED = re.compile(
    rf"{_RANGE} ?([^\d\s]\S*)(?: range| fs)?"
    rf"|([^\s,;]+)(?:[,;]? ?(?:range )?[ ±]{_RANGE} ?\S*| peak| pk)",
    re.IGNORECASE,
)
"""A unit beside a sensor's range, such as `±16 g` or `g, ±16`."""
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
_ALIASES = {
    "m/s/s": "m/s²",
    "m/sec2": "m/s²",
    "m/s**2": "m/s²",
    "ms-2": "m/s²",
    "m_s2": "m/s²",
    "ms2": "m/s²",
    "m·s-2": "m/s²",
    "milli-g": "mg",
    "microtesla": "µT",
    "millitesla": "mT",
    "mps2": "m/s²",
    "g's": "g",
    "none": "",
    "-": "",
}


def plain(unit: str) -> str:
    return unit.lower().translate(_PLAIN_SPELLING)


def tidy_unit(text: str) -> str:
    """Return a stated unit without brackets or a range, in a spelling that windows can convert."""
    unit = text.strip().strip("()[]").strip()
    if ranged := _RANGED.fullmatch(unit):
        bare = ranged[1] or ranged[2]
        unit = bare if _is_known(_ALIASES.get(plain(bare), bare)) else unit
    return _ALIASES.get(plain(unit), unit)


def kind_of_unit(unit: str) -> Kind | None:
    """Return the kind that is measured in `unit`. Any sensor may put out volts."""
    if unit in ("G", "mG"):  # gauss, or an accelerometer's g in capitals
        return None
    return next((kind for kind in Kind if plain(unit) in kind.definition.evident_units), None)


def suits(unit: str, kind: Kind) -> bool:
    """Tell whether a channel of `kind` is expected to be in `unit`."""
    return plain(unit) in {"", *kind.definition.unit_factors, *_ELECTRICAL, *_UNCALIBRATED}


def is_unit(text: str) -> bool:
    unit = tidy_unit(text)
    return _is_known(unit) or is_motion(unit)


def is_motion(unit: str) -> bool:
    """Tell a unit of velocity or of displacement."""
    return bool(_MOTION.fullmatch(plain(unit)))


def _is_known(unit: str) -> bool:
    known = (_ELECTRICAL, _OTHERS, _UNCALIBRATED, *(k.definition.evident_units for k in Kind))
    return any(plain(unit) in units for units in known)


def rate_of(step_s: float) -> float:
    """Return 50000 for 2e-5, where division alone gives 49999.99999999999."""
    return float(f"{1 / step_s:.12g}")


def seconds_in(unit: str) -> float | None:
    return _TIMES.get(plain(tidy_unit(unit)))
