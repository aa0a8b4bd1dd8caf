"""The channels that a baseline was learnt from, so that no other is judged in their place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import channel_names
from coilwatch.signals.channel_matching import distinct_places, match_channels
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Channel, Kind, Source, kept_on_source, standard_unit


@dataclass(frozen=True, slots=True)
class LearntChannel:
    name: str
    unit: str | None = None
    """That its indicators are in. Empty if it stated none, and None if that was not recorded."""
    sensor: str = ""
    position: str = ""
    axis: str = ""

    def as_channel(self, unit: str) -> Channel:
        return Channel(self.name, unit, self.sensor, self.position, self.axis)


@lru_cache(maxsize=4096)
def _shared(channels: tuple[LearntChannel, ...]) -> tuple[LearntChannel, ...]:
    return channels


LearntChannels = Annotated[tuple[LearntChannel, ...], AfterValidator(_shared)]
"""Like assets share one tuple."""


@kept_on_source
def learnt_channels(source: Source) -> tuple[LearntChannel, ...]:
    channels = (
        LearntChannel(name, standard_unit(source.kind, c.unit), c.sensor, c.position, c.axis)
        for name, c in zip(channel_names(source), source.channels, strict=True)
    )
    return _shared(tuple(channels))


def check_units(kind: Kind, now: Sequence[LearntChannel], learnt: Sequence[LearntChannel]) -> None:
    """Raise BadInputError if a channel's unit cannot be converted to the one that was learnt."""
    for channel, earlier in zip(now, learnt, strict=False):
        if earlier.unit not in (None, channel.unit):
            raise BadInputError(unit_mismatch(kind, channel.name, channel.unit, earlier.unit))


def unit_mismatch(kind: Kind, channel: str, unit: str | None, learnt: str | None) -> str:
    now, then = (f"is in {one}" if one else "has no unit" for one in (unit, learnt))
    return f"{kind} channel {channel} {now}, and what was learnt of it {then}"


def matched(track: Track, learnt: Sequence[LearntChannel]) -> Track:
    """Return the track with its channels in the learnt order, and under the learnt names.

    They are found by name, or else by position and axis. Raises BadInputError if they are not
    the same channels, or if a unit differs.
    """
    source = track.source
    names, wanted = channel_names(source), [channel.name for channel in learnt]
    order: Sequence[int] | None = None
    if sorted(names) == sorted(wanted):
        order = [names.index(name) for name in wanted]
    elif places := distinct_places([channel.as_channel("") for channel in learnt]):
        if distinct_places(source.channels):
            order = match_channels(source, len(learnt), places)
    elif len(names) == len(wanted) == 1 and "1" in (*names, *wanted):
        order = [0]
    if order is None:
        raise BadInputError(
            f"the {source.kind} channels are {', '.join(names)}, and those learnt are "
            f"{', '.join(wanted)}"
        )
    rows = list(order)
    check_units(source.kind, [learnt_channels(source)[row] for row in rows], learnt)
    channels = tuple(
        # What was not recorded is taken to be as the recording has it.
        replace(source.channels[row], name=one.name)
        if one.unit is None
        else one.as_channel(source.channels[row].unit)
        for row, one in zip(rows, learnt, strict=True)
    )
    return replace(
        track,
        source=replace(source, channels=channels),
        read=lambda start, end: track.read(start, end)[rows],
    )
