"""What a unit says: a channel's kind, or the length of a time step."""

from coilwatch.signals.sources import Kind

_ELECTRICAL = {"v", "mv", "uv", "kv", "volt", "volts", "a", "ma", "ka", "amp", "amps", "ampere"}
_OTHERS = {"n", "newtons", "mm/s", "m/s", "in/s", "mm", "um", "kpa", "°c", "%", "db", "rpm"}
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
    "mps2": "m/s²",
    "g's": "g",
    "none": "",
    "-": "",
}


def plain(unit: str) -> str:
    return unit.lower().translate(_PLAIN_SPELLING)


def tidy_unit(text: str) -> str:
    """Return a stated unit without its brackets, and in a spelling that windows can convert."""
    unit = text.strip().strip("()[]").strip()
    if "\ufffd" in unit:  # an old code page's ² can be told from its place; its µ cannot
        return "m/s²" if unit == "m/s\ufffd" else unit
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
    known = (_ELECTRICAL, _OTHERS, _UNCALIBRATED, *(k.definition.evident_units for k in Kind))
    return any(plain(tidy_unit(text)) in units for units in known)


def rate_of(step_s: float) -> float:
    """Return 50000 for 2e-5, where division alone gives 49999.99999999999."""
    return float(f"{1 / step_s:.12g}")


def seconds_in(unit: str) -> float | None:
    return _TIMES.get(plain(tidy_unit(unit)))
