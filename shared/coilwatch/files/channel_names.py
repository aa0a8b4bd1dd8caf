"""What a channel's name and unit say: its kind, its phase and its axis."""

import re
from dataclasses import replace

from coilwatch.files.units import is_motion, kind_of_unit, plain
from coilwatch.signals.channel_matching import place_of
from coilwatch.signals.sources import Channel, Kind

_LOOSE_WORDS = {
    Kind.SOUND: {"sound", "mic", "microphone"},
    Kind.CURRENT: {"current", "currents"},
}
"""These are everyday words too, and a microphone may be ultrasonic, so they only hint."""
_AMPERES = {"a", "ka", "amp", "amps", "ampere"}
_PHASE_CURRENT = re.compile(r"(?<![a-z0-9])i[ _]?(?:l?([123])|([abc]))(?![a-z0-9])", re.IGNORECASE)
_JOINED_AXIS = re.compile(r"(?:a|acc|accel|acceleration|vib|b)([xyz])", re.IGNORECASE)
_MOTION_NAME = re.compile(
    r"(?<![a-z])(?:(?:vel|velocity|disp|displacement)[xyz]?|mm[ _/]?s|ips)(?![a-z]|\^?[2²])"
    r"|geschwindigkeit|vitesse|velocidad",
    re.IGNORECASE,
)


def kind_named(name: str, loosely: bool = False) -> Kind | None:
    """Return the kind that is a word of `name`, if there is just one."""
    words = set(re.findall("[a-z]+", name.lower()))
    if loosely:
        kinds = [kind for kind, hints in _LOOSE_WORDS.items() if hints & words]
    else:
        kinds = [kind for kind in Kind if kind in words and kind not in _LOOSE_WORDS]
    return kinds[0] if len(kinds) == 1 else None


def evident_kind(channel: Channel) -> Kind | None:
    return kind_named(channel.name) or kind_of_unit(channel.unit)


def likely_kind(channel: Channel) -> Kind | None:
    """Return sound or current for a channel that seems so. It may still be read as another kind."""
    if kind_named(channel.name):
        return None
    is_current = plain(channel.unit) in _AMPERES or (
        not channel.unit and _PHASE_CURRENT.fullmatch(channel.name)
    )
    return Kind.CURRENT if is_current else kind_named(channel.name, loosely=True)


def phase_of(channel: Channel) -> str:
    """Return A, B or C for a current such as `IA`, `I_L2` or `current_c`, and else nothing."""
    if (position := place_of(channel)[0]) in ("a", "b", "c"):
        return position.upper()
    if not (found := _PHASE_CURRENT.search(channel.name)):
        return ""
    return "ABC"[int(found[1]) - 1] if found[1] else found[2].upper()


def with_place(channel: Channel, kind: Kind) -> Channel:
    """Fill in a phase or an axis that is joined to the name. `place_of` finds whole words."""
    if kind is Kind.CURRENT:
        return replace(channel, position=phase_of(channel) or channel.position)
    joined = None if channel.axis else _JOINED_AXIS.fullmatch(channel.name)
    return replace(channel, axis=joined[1].lower()) if joined else channel


def is_velocity_or_displacement(channel: Channel) -> bool:
    is_acceleration = plain(channel.unit) in Kind.VIBRATION.definition.unit_factors
    is_length = channel.unit in ("m", "cm", "in") or is_motion(channel.unit)
    return not is_acceleration and bool(is_length or _MOTION_NAME.search(channel.name))
