"""A file, or a folder with a file for each kind, as a recording."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from math import isclose
from pathlib import Path

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Column, Contents
from coilwatch.files.formats import read_contents
from coilwatch.files.grid import settle_line_hz
from coilwatch.files.options import ReadOptions, Signal
from coilwatch.files.selection import select
from coilwatch.files.units import kind_of_unit
from coilwatch.recording import Recording, Track
from coilwatch.sources import MAX_CHANNELS, Kind, Samples, Source

log = logging.getLogger(__name__)

_COMPANIONS = {".dat", ".hdr", ".inf", ".tdms_index"}
"""Files that lie beside a COMTRADE .cfg or a .tdms, under its name."""


def open_recording(path: Path, options: ReadOptions = ReadOptions()) -> Recording:  # noqa: B008
    tracks: dict[Kind, Track] = {}
    stated_hz: set[float] = set()
    for file, file_options in _parts(path, options):
        contents = read_contents(file, options.rate_hz)
        for kind, columns in select(file, contents, file_options).items():
            tracks[kind] = _track(file, contents, kind, columns, options)
        if contents.line_hz:
            stated_hz.add(contents.line_hz)
    tracks = {kind: _with_unit(tracks, kind, options.unit) for kind in Kind if kind in tracks}
    recording = Recording(str(path), settle_line_hz(path, tracks, stated_hz, options), tracks)
    longest_s = max(track.duration_s for track in tracks.values())
    if recording.duration_s < 0.9 * longest_s:
        log.warning(
            "%s: one source ends after %.4g s of %.4g s, and the recording ends with it",
            *(path, recording.duration_s, longest_s),
        )
    return recording


def files_of_folder(folder: Path) -> dict[Kind, Path]:
    """Return the file that is named after each kind."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise BadInputError(f"{folder} cannot be read: {error.strerror}") from error
    files: dict[Kind, Path] = {}
    for kind in Kind:
        named = [file for file in entries if file.stem.lower() == kind and file.is_file()]
        named = [file for file in named if file.suffix.lower() not in _COMPANIONS] or named
        if len(named) > 1:
            raise BadInputError(f"{folder} has both {named[0].name} and {named[1].name}. Keep one.")
        if named:
            files[kind] = named[0]
    if not files:
        raise BadInputError(
            f"{folder} is a folder with no file named flux, vibration or ultrasound, such as "
            "vibration.wav. Name the files to read."
        )
    return files


def _parts(path: Path, options: ReadOptions) -> Iterable[tuple[Path, ReadOptions]]:
    if not path.is_dir():
        return [(path, options)]
    files = files_of_folder(path)
    signals: dict[Kind, tuple[Signal, ...]] = {}
    for signal in options.signals or map(Signal, files):
        if signal.kind not in files:
            raise BadInputError(
                f"{path} has no file named {signal.kind}, only {', '.join(files)}. "
                f"Leave out --signal {signal.kind}."
            )
        signals[signal.kind] = (*signals.get(signal.kind, ()), signal)
    return [(files[kind], replace(options, signals=own)) for kind, own in signals.items()]


def _track(
    path: Path, contents: Contents, kind: Kind, columns: list[Column], options: ReadOptions
) -> Track:
    streams = list(dict.fromkeys(column.stream for column in columns))
    rate_hz, length = streams[0].rate_hz, min(stream.length for stream in streams)
    if rate_hz is None:
        raise BadInputError(f"{path} has no time column and states no sample rate. Pass --rate.")
    if not all(isclose(stream.rate_hz or 0, rate_hz, rel_tol=1e-6) for stream in streams):
        raise BadInputError(
            f"{path} holds {kind} at more than one rate. Pass --signal {kind}=CHANNELS with "
            "channels of one rate; `coilwatch inspect` lists them."
        )
    if any(stream.length > length for stream in streams):
        log.warning("%s: its %s channels differ in length; reading %d samples", path, kind, length)
    heterodyned = kind is Kind.ULTRASOUND and (options.heterodyned or contents.heterodyned)
    channels = tuple(column.channel for column in columns)
    try:
        source = Source(kind, rate_hz, channels, heterodyned, contents.lead_ns)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}. {_way_out(kind, columns, options)}") from error

    def read(start: int, end: int) -> Samples:
        end = max(start, min(end, length))
        if start == end:
            return np.empty((len(columns), 0), np.float32)
        stretches = {stream: stream.read(start, end) for stream in streams}
        return np.stack([stretches[column.stream][column.row] for column in columns])

    return Track(source, length, read)


def _way_out(kind: Kind, columns: list[Column], options: ReadOptions) -> str:
    if len(columns) > MAX_CHANNELS:
        return f"Choose some with --signal {kind}=CHANNELS."
    if options.rate_hz == columns[0].stream.rate_hz:
        return "Check --rate and --signal."
    if kind is Kind.ULTRASOUND and not options.heterodyned:
        return "Pass --heterodyned if the detector shifted it to audio, or check --signal."
    return "Check --signal, or record at another rate."


def _with_unit(tracks: dict[Kind, Track], kind: Kind, unit: str) -> Track:
    track = tracks[kind]
    # Among several sources, `g` is meant for the accelerometers, and is not the flux's gauss.
    if not unit or (len(tracks) > 1 and kind_of_unit(unit) not in (kind, None)):
        return track
    channels = tuple(replace(each, unit=each.unit or unit) for each in track.source.channels)
    return replace(track, source=replace(track.source, channels=channels))
