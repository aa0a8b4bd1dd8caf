"""Finds a source's channels by their position and axis, in whatever order they are listed."""

import re
from collections.abc import Sequence

from coilwatch.signals.sources import Channel, Source, kept_on_source

Place = tuple[str, str]
"""A channel's position and axis in standard words. Either is empty where it is not stated."""

_POSITIONS = {
    word: standard
    for standard, words in {
        "top": "top upper",
        "middle": "middle mid centre center",
        "bottom": "bottom lower",
        "a": "a u l1",
        "b": "b v l2",
        "c": "c w l3",
    }.items()
    for word in words.split()
}
_AXES = {axis: axis for axis in ("x", "y", "z", "axial", "radial", "tangential")}
_STANDARD_WORDS = {*_POSITIONS.values(), *_AXES}


def place_of(channel: Channel) -> Place:
    """Return the place that a channel states, or else the one that its name spells out."""
    return _word(channel.position, channel.name, _POSITIONS), _word(
        channel.axis, channel.name, _AXES
    )


def distinct_places(channels: Sequence[Channel]) -> tuple[Place, ...]:
    """Return what tells the channels apart, or nothing if their places do not."""
    places = [place_of(channel) for channel in channels]
    by_position, by_axis = (len(set(words)) > 1 for words in zip(*places, strict=True))
    kept = tuple((position * by_position, axis * by_axis) for position, axis in places)
    return kept if len(set(kept)) == len(kept) and all(map(any, kept)) else ()


@kept_on_source
def match_channels(source: Source, count: int, wanted: tuple[Place, ...]) -> tuple[int, ...] | None:
    """Return the index of the channel at each wanted place, or None if the channels do not fit.

    Where no places are wanted, or the channels state none that is known, `count` of them fit in
    the order in which they are listed.
    """
    channels = source.channels
    places = [place_of(channel) for channel in channels]
    found = [[n for n, place in enumerate(places) if _is_at(place, one)] for one in wanted]
    if wanted and all(len(indexes) == 1 for indexes in found):
        return tuple(indexes[0] for indexes in found)
    stated = {word for place in distinct_places(channels) for word in place if word}
    are_elsewhere = bool(wanted and stated) and stated <= _STANDARD_WORDS
    return tuple(range(count)) if len(channels) == count and not are_elsewhere else None


def _is_at(place: Place, wanted: Place) -> bool:
    return all(word in ("", stated) for word, stated in zip(wanted, place, strict=True))


def _word(stated: str, name: str, standard: dict[str, str]) -> str:
    if stated := stated.strip().casefold():
        return standard.get(stated, stated)
    words = re.findall("[a-z0-9]+", name.casefold())
    named = {standard[word] for word in words if word in standard}
    return named.pop() if len(named) == 1 else ""
