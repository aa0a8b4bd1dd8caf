"""A file, or a folder with a file for each kind, as a recording."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from math import isclose
from pathlib import Path

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.channel_selection import select
from coilwatch.files.contents import Column, Contents
from coilwatch.files.formats import exported_windows
from coilwatch.files.formats.detection import read_contents
from coilwatch.files.line_frequency import settle_line_hz
from coilwatch.files.options import ReadOptions, Signal
from coilwatch.files.units import kind_of_unit, suits, tidy_unit
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import MAX_CHANNELS, Kind, Samples, Source

log = logging.getLogger(__name__)

_IN_STEP_S = 1e-4
_COMPANIONS = {".dat", ".hdr", ".inf", ".tdms_index"}
"""Files that lie beside a COMTRADE .cfg or a .tdms, under its name."""


def open_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    options = options or ReadOptions()
    if path.suffix == exported_windows.SUFFIX and path.is_file():
        return exported_windows.open_windows(path, options)
    tracks: dict[Kind, Track] = {}
    stated_hz: set[float] = set()
    for file, file_options in parts_of(path, options):
        contents = read_contents(file, options.rate_hz)
        chosen = select(file, contents, file_options)
        _check_in_step(file, [column for columns in chosen.values() for column in columns])
        for kind, columns in chosen.items():
            tracks[kind] = _track(file, contents, kind, columns, options)
        if contents.line_hz:
            stated_hz.add(contents.line_hz)
    tracks = {
        kind: _with_unit(tracks, kind, tidy_unit(options.unit)) for kind in Kind if kind in tracks
    }
    _check_units(path, tracks)
    recording = Recording(str(path), settle_line_hz(path, tracks, stated_hz, options), tracks)
    longest_s = max(track.duration_s for track in tracks.values())
    if recording.duration_s < 0.9 * longest_s:
        log.warning(
            "%s: one source ends after %.4g s of %.4g s, and the recording ends with it",
            *(path, recording.duration_s, longest_s),
        )
    return recording


def unknown_rate(path: Path) -> BadInputError:
    return BadInputError(
        f"{path} states no sample rate, and has no time column in a known unit. Pass --rate."
    )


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


def parts_of(path: Path, options: ReadOptions) -> Iterable[tuple[Path, ReadOptions]]:
    """Return the files of a recording, each with the options that apply to it."""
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
        raise unknown_rate(path)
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


def _check_in_step(path: Path, columns: list[Column]) -> None:
    starts = [column.stream.start_s for column in columns if column.stream.start_s is not None]
    if starts and (apart_s := max(starts) - min(starts)) > _IN_STEP_S:
        log.warning(
            "%s: its channels start up to %.4g s apart, and are read as if together. "
            "--signal chooses the channels.",
            *(path, apart_s),
        )


def _check_units(path: Path, tracks: dict[Kind, Track]) -> None:
    for kind, track in tracks.items():
        for unit in sorted({channel.unit for channel in track.source.channels}):
            if not suits(unit, kind):
                log.warning(
                    "%s: %r is no known unit of %s, so it is not converted", path, unit, kind
                )


def _way_out(kind: Kind, columns: list[Column], options: ReadOptions) -> str:
    if len(columns) > MAX_CHANNELS:
        return f"Choose some with --signal {kind}=CHANNELS."
    if options.rate_hz == columns[0].stream.rate_hz:
        return "Check --rate and --signal."
    if kind is Kind.ULTRASOUND and not options.heterodyned:
        return "Pass --heterodyned if the detector shifted it to audio, or check --signal."
    return "Check --signal, and pass --rate if the file's times have no unit and are not seconds."


def _with_unit(tracks: dict[Kind, Track], kind: Kind, unit: str) -> Track:
    track = tracks[kind]
    # Among several sources, `g` is meant for the accelerometers, and is not the flux's gauss.
    if not unit or (len(tracks) > 1 and kind_of_unit(unit) not in (kind, None)):
        return track
    channels = tuple(
        each if each.unit and "\ufffd" not in each.unit else replace(each, unit=unit)
        for each in track.source.channels
    )
    return replace(track, source=replace(track.source, channels=channels))
