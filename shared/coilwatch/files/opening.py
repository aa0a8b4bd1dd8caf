"""A file, an archive, or a folder with a file for each kind, as a recording."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.files.channel_selection import select
from coilwatch.files.contents import Contents
from coilwatch.files.formats import exported_windows
from coilwatch.files.formats.detection import read_contents
from coilwatch.files.input_file import InputFile
from coilwatch.files.line_frequency import settle_line_hz
from coilwatch.files.options import ReadOptions, Signal
from coilwatch.files.tracks import check_in_step, to_track, with_units
from coilwatch.files.unpacking import COMPANIONS, holds_several, unpack, unpacked_name
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind

log = logging.getLogger(__name__)

Part = tuple[InputFile, Contents, ReadOptions]
"""One file of a recording, with what it holds and the options that apply to it."""

_UNIX_TIMES_S = (9.5e8, 4.1e9)
"""The years 2000 to 2099. Any other start counts from the instrument's own zero."""


def open_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """Return the recording, whose warnings are also logged."""
    options = options or ReadOptions()
    if path.suffix == exported_windows.SUFFIX and path.is_file():
        return exported_windows.open_windows(path, options)
    whole = InputFile.at(path)
    return assemble(whole, read_parts(whole, options), options)


def assemble(whole: InputFile, parts: Iterable[Part], options: ReadOptions) -> Recording:
    tracks: dict[Kind, Track] = {}
    stated_hz: set[float] = set()
    start = None
    for file, contents, file_options in parts:
        chosen = select(file, contents, file_options)
        check_in_step(file, [column for columns in chosen.values() for column in columns])
        for kind, columns in chosen.items():
            tracks[kind] = to_track(file, contents, kind, columns, options)
        if contents.line_hz:
            stated_hz.add(contents.line_hz)
        start = start or start_of(contents)
    tracks = with_units(whole, {kind: tracks[kind] for kind in Kind if kind in tracks}, options)
    line_hz = settle_line_hz(whole.name, tracks, stated_hz, options)
    durations_s = [track.duration_s for track in tracks.values()]
    if min(durations_s) < 0.9 * max(durations_s):
        whole.note_damage(
            f"{whole}: one source ends after {min(durations_s):.4g} s of {max(durations_s):.4g} s, "
            "and the recording ends with it"
        )
    warnings, damaged = log_warnings(whole), whole.notes.damaged
    return Recording(whole.name, line_hz, tracks, start=start, warnings=warnings, damaged=damaged)


def log_warnings(file: InputFile) -> tuple[str, ...]:
    for warning in file.notes.warnings:
        log.warning("%s", warning)
    return tuple(file.notes.warnings)


def start_of(contents: Contents) -> datetime | None:
    earliest, latest = _UNIX_TIMES_S
    starts_s = [s.start_s for s in contents.streams if s.start_s and earliest < s.start_s < latest]
    return contents.start or (datetime.fromtimestamp(min(starts_s), UTC) if starts_s else None)


def read_parts(whole: InputFile, options: ReadOptions) -> Iterator[Part]:
    found = whole if whole.path.is_dir() else unpack(whole)
    if not found.path.is_dir():
        yield found, read_contents(found, options), options
        return
    if not (files := _files_by_kind(found)):
        if found is not whole:
            raise holds_several(whole, len(list(found.path.iterdir())))
        raise BadInputError(
            f"{whole} is a folder with no file named {', '.join(Kind)}, such as vibration.wav. "
            "Name the files to read."
        )
    signals: dict[Kind, tuple[Signal, ...]] = {}
    for signal in options.signals or map(Signal, files):
        if signal.kind not in files:
            raise BadInputError(
                f"{whole} has no file named {signal.kind}, only {', '.join(files)}. "
                f"Leave out --signal {signal.kind}."
            )
        signals[signal.kind] = (*signals.get(signal.kind, ()), signal)
    if len(signals) > 1:  # one rate cannot be meant for several kinds
        options = replace(options, overrides_rate=False)
    for kind, own in signals.items():
        file = unpack(found.beside(files[kind]))
        contents = read_contents(file, options)
        yield file, contents, replace(options, signals=own)


def _files_by_kind(folder: InputFile) -> dict[Kind, Path]:
    with folder.reading():
        entries = sorted(folder.path.iterdir())
    files: dict[Kind, Path] = {}
    for kind in Kind:
        named = [file for file in entries if _stem(file) == kind and file.is_file()]
        named = [file for file in named if file.suffix.lower() not in COMPANIONS] or named
        if len(named) > 1:
            raise BadInputError(f"{folder} has both {named[0].name} and {named[1].name}. Keep one.")
        if named:
            files[kind] = named[0]
    return files


def _stem(path: Path) -> str:
    return Path(unpacked_name(path)).stem.lower()
