"""The names of the indicators, `KIND/CHANNEL/QUANTITY`, and what each one means."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from coilwatch.errors import BadInputError
from coilwatch.kinds.definition import QuantityDefinition
from coilwatch.signals.sources import Kind, Source, kept_on_source

ALL = "all"
"""Stands for the channel in an indicator of a whole source."""
JOINER = " & "
"""Between the channels of an indicator of several: a pair, or the axes of one sensor."""

_LONGEST_CHANNEL = 48
_HARMONIC = re.compile("([1-9][0-9]{0,2})f")

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Description:
    kind: Kind
    channel: str
    """As the sender named it, so it is a user's text."""
    quantity: str
    unit: str
    """A channel that came in volts, or with no unit, keeps its own scale under this name."""
    meaning: str
    order: int | None = None
    """The multiple of the line frequency, if the indicator is a harmonic's amplitude."""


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


@kept_on_source
def channel_names(source: Source) -> tuple[str, ...]:
    """Return the channels' names if those tell them apart, and else their numbers."""
    names = tuple(channel.name[:_LONGEST_CHANNEL] for channel in source.channels)
    if all(names) and len(set(names)) == len(names) and not any(JOINER in name for name in names):
        return names
    return tuple(str(number + 1) for number in range(len(names)))


@lru_cache(maxsize=16384)
def describe(name: str) -> Description:
    head, _, rest = name.partition("/")
    channel, _, quantity = rest.rpartition("/")
    if (known := _known(head, quantity)) is None:
        raise BadInputError(f"{name[:80]!r} is no indicator; one is named like vibration/1/2f")
    kind, unit, meaning, order = known
    return Description(kind, channel, quantity, unit, meaning, order)


@lru_cache(maxsize=1024)
def _known(head: str, quantity: str) -> tuple[Kind, str, str, int | None] | None:
    """Return a quantity's kind, unit, meaning and order, which are the same in any channel."""
    if head not in list(Kind):
        return None
    kind = Kind(head)
    order = int(harmonic[1]) if (harmonic := _HARMONIC.fullmatch(quantity)) else None
    line = QuantityDefinition(f"amplitude at {order} × line frequency") if order else None
    if (found := kind.definition.quantities.get(quantity, line)) is None:
        return None
    return kind, kind.definition.unit if found.unit is None else found.unit, found.meaning, order


def for_any_channels(
    compute: Callable[[tuple[str, ...]], _Result],
) -> Callable[[tuple[str, ...]], _Result]:
    """Cache a function of indicators' names that ignores their channels, and is given none.

    A fleet may name each channel after its asset. Like sensors then still share one result.
    """
    shared = lru_cache(maxsize=1024)(compute)

    @lru_cache(maxsize=1024)
    def cached(names: tuple[str, ...]) -> _Result:
        return shared(tuple([f"{n.partition('/')[0]}//{n.rpartition('/')[2]}" for n in names]))

    return cached


def spectra(indicators: Mapping[str, float]) -> tuple[Spectrum, ...]:
    """Return each channel's trended harmonics, from measured indicators or from expected ones."""
    lines: dict[tuple[Kind, str, str], dict[int, float]] = {}
    for name, value in indicators.items():
        if (about := describe(name)).order and is_trended(name):
            lines.setdefault((about.kind, about.channel, about.unit), {})[about.order] = value
    return tuple(
        Spectrum(*channel, tuple(sorted(found)), tuple(found[order] for order in sorted(found)))
        for channel, found in lines.items()
    )


@lru_cache(maxsize=4096)
def is_trended(name: str) -> bool:
    """Tell whether an indicator has an hourly trend. The whole spectrum would be too much."""
    about = describe(name)
    definition = about.kind.definition
    if about.order:
        return about.order in definition.trended_orders
    return definition.quantities[about.quantity].trended
