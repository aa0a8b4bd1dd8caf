"""What a channel's unit says of its kind."""

from coilwatch.sources import Kind

_KINDS = {
    Kind.FLUX: {"t", "tesla", "mt", "ut", "gs", "gauss"},
    Kind.VIBRATION: {"g", "gn", "mg", "m/s2", "cm/s2", "mm/s2", "in/s2"},
    Kind.ULTRASOUND: {"pa", "mpa"},
}
_ELECTRICAL = {"v", "mv", "uv", "kv", "volt", "volts", "a", "ma", "ka", "amp", "amps", "ampere"}
_PLAIN_SPELLING = str.maketrans({"²": "2", "µ": "u", "μ": "u", "^": None, " ": None})


def plain(unit: str) -> str:
    return unit.lower().translate(_PLAIN_SPELLING)


def kind_of_unit(unit: str) -> Kind | None:
    """Return the kind that is measured in `unit`. Any sensor may put out volts."""
    if unit in ("G", "mG"):  # gauss, or an accelerometer's g in capitals
        return None
    return next((kind for kind, units in _KINDS.items() if plain(unit) in units), None)


def is_unit(text: str) -> bool:
    return plain(text) in _ELECTRICAL or any(plain(text) in units for units in _KINDS.values())
