"""What a report says of the recordings themselves. It names no folder of the author's machine."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from coilwatch.features.catalogue import channel_names
from coilwatch.indicator_words import channel_unit
from coilwatch.signals.recording import Recording
from coilwatch.signals.simulated import has_simulated
from coilwatch.signals.sources import Source

_ABSOLUTE_FOLDER = re.compile(r"(?<![\w/])/(?:[^\s/']+/)+")
_ADVICE_ON_FLAGS = re.compile(r"(?<=\.) (?:[^.]|\.\S)*--[a-z](?:[^.]|\.\S)*\.?")


@dataclass(frozen=True)
class RecordingFacts:
    name: str
    start: datetime | None
    duration_s: float
    line_hz: float
    sources: tuple[Source, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, recording: Recording, name: str, notes: Iterable[str]) -> "RecordingFacts":
        return cls(
            name,
            recording.start,
            recording.duration_s,
            recording.line_hz,
            tuple(track.source for track in recording.tracks.values()),
            tuple(for_a_reader(note, recording.name) for note in notes),
        )

    @property
    def simulated(self) -> bool:
        return has_simulated(self.sources)

    @property
    def sensors(self) -> list[str]:
        return list(map(_sensor_words, self.sources))


def short_names(files: Sequence[str]) -> dict[str, str]:
    """Name each file without its folders, but for as many as tell it from the others."""
    parts = {file: Path(file).absolute().parts for file in files}
    names: dict[str, str] = {}
    for depth in range(max(map(len, parts.values()), default=0), 0, -1):
        tails = Counter(path[-depth:] for path in set(parts.values()))
        names |= {f: "/".join(p[-depth:]) for f, p in parts.items() if tails[p[-depth:]] == 1}
    return names


def for_a_reader(message: str, file: str) -> str:
    """Take the folders, and the advice on flags, out of a message about a file."""
    for spelling in (file, str(Path(file))):
        message = message.replace(spelling, Path(file).name) if "/" in spelling else message
    if (folder := Path(file).parent).name:
        message = message.replace(f"{folder}/", "")
    return _ADVICE_ON_FLAGS.sub("", _ABSOLUTE_FOLDER.sub("", message)).rstrip(".") + "."


def period_words(recordings: Sequence[RecordingFacts]) -> str:
    days = sorted(one.start.date() for one in recordings if one.start)
    if not days:
        return "Not stated in the files" if len(recordings) > 1 else "Not stated in the file"
    undated = len(recordings) - len(days)
    period = " to ".join(map(str, dict.fromkeys([days[0], days[-1]])))
    return f"{period}; {undated} undated" if undated else period


def _sensor_words(source: Source) -> str:
    units = dict.fromkeys(channel_unit(source.kind, channel) for channel in source.channels)
    names = channel_names(source)
    listed = "" if names == ("1",) else f" ({', '.join(names)})"
    return f"{source.kind.capitalize()}{listed}: {source.rate_hz:,.0f} Hz, {' and '.join(units)}"
