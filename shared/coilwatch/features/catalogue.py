"""The names of the indicators, `KIND/CHANNEL/QUANTITY`, and what each one means."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from coilwatch.errors import BadInputError
from coilwatch.signals.sources import MAX_CHANNELS, Kind, Source

ALL = "all"
"""Stands for the channel in an indicator of a whole source."""
PAIR = " & "
ORDERS = {
    Kind.FLUX: (1, 2, 3, 5, 7),
    Kind.VIBRATION: (1, 2, 3, 4, 5, 6, 8, 10, 12, 14),
    Kind.ULTRASOUND: (1, 2, 3, 4),
}
"""The multiples of the line frequency that make up each kind's spectrum."""

_LONGEST_CHANNEL = 48
_UNIT = {Kind.FLUX: "mT", Kind.VIBRATION: "m/s²", Kind.ULTRASOUND: "Pa"}
_OF_PAIRS = ("in_phase", "quadrature")
_OF_THE_SOURCE = ("level", "noise", "even", "asymmetry", "thd")
_OWN_UNIT = ""
_QUANTITIES = {
    Kind.FLUX: {
        "level": (_OWN_UNIT, "amplitude at line frequency, RMS over the channels"),
        "noise": (_OWN_UNIT, "noise beside the line frequency"),
        "even": ("%", "second harmonic, a sign of a saturated core"),
        "asymmetry": ("%", "first channel less the last, as a share of their mean"),
        "thd": ("%", "total harmonic distortion"),
        "share": ("%", "amplitude as a share of the level"),
        "in_phase": ("%", "in-phase product of the pair, as a share of the level squared"),
        "quadrature": ("%", "quadrature product of the pair, as a share of the level squared"),
    },
    Kind.VIBRATION: {
        "level": (_OWN_UNIT, "RMS"),
        "broadband": (_OWN_UNIT, "RMS of all that is no line harmonic"),
        "noise": (_OWN_UNIT, "noise beside the 2f and 4f lines"),
        "odd_to_even": ("%", "odd harmonics as a share of even ones"),
        "complexity": ("bit", "entropy of the power among the harmonics"),
        "rattle": ("dB", "impacts that keep to the line's phase"),
        "rattle_chance": ("dB", "rattle that random impacts would give"),
    },
    Kind.ULTRASOUND: {
        "level": (_OWN_UNIT, "median of the envelope"),
        "peak": (_OWN_UNIT, "peak of the envelope"),
        "pattern": ("dB", "bursts that keep to the line's phase"),
        "pattern_chance": ("dB", "pattern that random bursts would give"),
    },
}


@dataclass(frozen=True)
class Description:
    kind: Kind
    channel: str
    """As the sender named it, so it is a user's text."""
    quantity: str
    unit: str
    """A channel that came in volts, or with no unit, keeps its own scale under this name."""
    meaning: str


@dataclass(frozen=True)
class Spectrum:
    """A channel's amplitude at multiples of the line frequency; for ultrasound, its envelope's."""

    kind: Kind
    channel: str
    unit: str
    orders: tuple[int, ...]
    amplitudes: tuple[float, ...]


def name_of(kind: Kind, channel: str, quantity: str) -> str:
    return f"{kind}/{channel}/{quantity}"


@lru_cache(maxsize=4096)
def channel_names(source: Source) -> tuple[str, ...]:
    """Return the channels' names if those tell them apart, and else their numbers."""
    names = tuple(channel.name[:_LONGEST_CHANNEL] for channel in source.channels)
    if all(names) and len(set(names)) == len(names) and not any(PAIR in name for name in names):
        return names
    return tuple(str(number + 1) for number in range(len(names)))


@lru_cache(maxsize=8192)
def describe(name: str) -> Description:
    head, _, rest = name.partition("/")
    channel, _, quantity = rest.rpartition("/")
    if head in list(Kind):
        kind = Kind(head)
        lines = {f"{n}f": (_OWN_UNIT, f"amplitude at {n} × line frequency") for n in ORDERS[kind]}
        if found := (_QUANTITIES[kind] | lines).get(quantity):
            return Description(kind, channel, quantity, found[0] or _UNIT[kind], found[1])
    raise BadInputError(f"{name[:80]!r} is no indicator; one is named like vibration/1/2f")


def spectra(indicators: Mapping[str, float]) -> tuple[Spectrum, ...]:
    """Return the spectrum of each channel, from measured indicators or from expected ones."""
    firsts = (found for found in map(describe, indicators) if found.quantity == "1f")
    return tuple(
        Spectrum(
            first.kind,
            first.channel,
            first.unit,
            ORDERS[first.kind],
            tuple(
                indicators[name_of(first.kind, first.channel, f"{order}f")]
                for order in ORDERS[first.kind]
            ),
        )
        for first in firsts
    )


@lru_cache(maxsize=1024)
def check_complete(kind: Kind, names: tuple[str, ...]) -> None:
    """Raise ValueError, as a validator must, unless `names` are all of one source's indicators."""
    try:
        described = [describe(name) for name in names]
    except BadInputError as error:
        raise ValueError(str(error)) from error
    channels = tuple(found.channel for found in described if found.quantity == "1f")
    if not 1 <= len(channels) <= MAX_CHANNELS or names != source_names(kind, channels):
        raise ValueError(f"these are not the indicators of a {kind} source")


@lru_cache(maxsize=1024)
def source_names(kind: Kind, channels: tuple[str, ...]) -> tuple[str, ...]:
    quantities = (*(f"{order}f" for order in ORDERS[kind]), *_QUANTITIES[kind])
    return tuple(name for quantity in quantities for name in names_of(kind, channels, quantity))


@lru_cache(maxsize=8192)
def names_of(kind: Kind, channels: tuple[str, ...], quantity: str) -> tuple[str, ...]:
    """Return a quantity's names: one for each channel, for each pair, or for the whole source."""
    if kind is Kind.FLUX and quantity in _OF_PAIRS:
        channels = tuple(channels[i] + PAIR + channels[j] for i, j in pairs(len(channels)))
    elif kind is Kind.FLUX and quantity in _OF_THE_SOURCE:
        channels = (ALL,)
    return tuple(name_of(kind, channel, quantity) for channel in channels)


def pairs(channels: int) -> list[tuple[int, int]]:
    """Each channel with the next, around a ring."""
    return [(i, (i + 1) % channels) for i in range(channels if channels > 2 else channels - 1)]
