"""Plain names, true units and explanations, for indicators and the other trended series."""

from collections.abc import Iterable
from typing import NamedTuple

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import ALL, JOINER, Description, channel_names, describe
from coilwatch.schema import thermal_status, trends
from coilwatch.signals.sources import Channel, Kind, Source, standard_unit

UNCALIBRATED = "uncalibrated"


class IndicatorWords(NamedTuple):
    title: str
    unit: str
    explanation: str


_OPERATING = {
    trends.SCORE: IndicatorWords(
        "Change from baseline",
        "",
        "The worst departure from the unit's own healthy past. From 1 on it is abnormal.",
    ),
    trends.LOAD: IndicatorWords("Load", "pu", "The current, as a share of the rated current."),
    trends.VOLTAGE: IndicatorWords("Voltage", "pu", "As a share of the rated voltage."),
    trends.TEMPERATURE: IndicatorWords("Hottest winding", "°C", "The highest probe reading."),
    thermal_status.AMBIENT: IndicatorWords("Ambient", "°C", "The air around the unit."),
    thermal_status.HOT_SPOT: IndicatorWords("Hot spot", "°C", "Estimated from the hottest probe."),
    thermal_status.AGEING_RATE: IndicatorWords(
        "Ageing rate", "", "At 1, the insulation lasts about 20 years."
    ),
}
_OF_A_WINDING = {
    thermal_status.MEASURED: (
        "Temperature",
        "Expected is what load and ambient explain.",
    ),
    thermal_status.EXPECTED: ("Expected temperature", "What load and ambient explain."),
}
_BY_QUANTITY = {
    "level": ("Level", ""),
    "peak": ("Peak", "Discharges raise it, and so do knocks."),
    "broadband": ("Broadband noise", "Fans, rubbing and rattling raise it."),
    "noise": ("Noise floor", "It follows the sensor and its surroundings."),
    "odd_to_even": ("Odd harmonics", "Looseness and DC bias raise it."),
    "complexity": ("Spread of the hum", "It rises as the hum spreads over more harmonics."),
    "rattle": ("Rattle", "Loose parts raise it."),
    "impacts": ("Irregular impacts", "Loose parts raise it."),
    "pattern": ("Discharge pattern", "Discharges do; rain and air leaks do not."),
    "clock_error": ("Clock error", ""),
    "even": ("Second harmonic", ""),
    "asymmetry": ("End-to-end asymmetry", "A shifted or shorted winding changes it."),
    "thd": ("Distortion", "It follows the load current."),
    "share": ("Leakage flux share", "Shorted turns near the sensor change it."),
    "in_phase": ("Flux in step", "A change in the field's shape moves it."),
    "quadrature": ("Flux out of step", "The current in shorted turns moves it."),
    "unbalance": ("Unbalance", ""),
}


def words_of(name: str, sources: Iterable[Source] = ()) -> IndicatorWords:
    """Describe a series. `sources` say which channels came in volts, or with no unit.

    A name from a later version is its own title.
    """
    if name in _OPERATING:
        return _OPERATING[name]
    for prefix, (title, explanation) in _OF_A_WINDING.items():
        if name.startswith(prefix):
            return IndicatorWords(f"{title}, {name.removeprefix(prefix)}", "°C", explanation)
    try:
        about = describe(name)
    except BadInputError:
        return IndicatorWords(name, "", "")
    unnamed = f"Harmonic {about.order}" if about.order else about.quantity.replace("_", " ")
    title, why = _BY_QUANTITY.get(about.quantity, (_capital(unnamed), ""))
    where = about.kind if about.channel == ALL else channel_words(about.kind, about.channel)
    explanation = f"{_capital(about.meaning)}. {why}".rstrip()
    return IndicatorWords(f"{title}, {where}", _unit(about, sources), explanation)


def channel_words(kind: str, channel: str) -> str:
    return channel if kind in channel.lower() else f"{kind} {channel}"


def channel_unit(kind: Kind, channel: Channel) -> str:
    """Return the unit that a channel's windows are in."""
    return standard_unit(kind, channel.unit) or UNCALIBRATED


def _unit(about: Description, sources: Iterable[Source]) -> str:
    if about.unit != about.kind.definition.unit:
        return about.unit
    wanted = about.channel.split(JOINER)
    units = {
        channel_unit(source.kind, channel)
        for source in sources
        if source.kind is about.kind
        for name, channel in zip(channel_names(source), source.channels, strict=True)
        if about.channel == ALL or name in wanted
    }
    return UNCALIBRATED if len(units) > 1 else next(iter(units), about.unit)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
