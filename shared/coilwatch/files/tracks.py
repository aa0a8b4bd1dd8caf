"""Joins the chosen channels of a file into a track, with their rate, units and places."""

from dataclasses import replace
from math import isclose

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.channel_names import is_velocity_or_displacement, with_place
from coilwatch.files.contents import Column, Contents, as_samples
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.units import kind_of_unit, suits, tidy_unit
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import MAX_CHANNELS, Channel, Kind, Samples, Source

_IN_STEP_S = 1e-4


def unknown_rate(file: InputFile) -> BadInputError:
    return BadInputError(
        f"{file} states no sample rate, and has no time column in a known unit. Pass --rate."
    )


def log_advice(rate_hz: float | None) -> str:
    """Return what to tell of a file whose rows are as far apart as a log's, or else nothing."""
    if not rate_hz or rate_hz > 1:
        return ""
    return f"With a row every {1 / rate_hz:g} s it is a log, which `coilwatch backtest` reads."


def to_track(
    file: InputFile, contents: Contents, kind: Kind, columns: list[Column], options: ReadOptions
) -> Track:
    streams = list(dict.fromkeys(column.stream for column in columns))
    rate_hz, length = streams[0].rate_hz, min(stream.length for stream in streams)
    if rate_hz is None:
        raise unknown_rate(file)
    if not all(isclose(stream.rate_hz or 0, rate_hz, rel_tol=1e-6) for stream in streams):
        raise BadInputError(
            f"{file} holds {kind} at more than one rate. Pass --signal {kind}=CHANNELS with "
            "channels of one rate; `coilwatch inspect` lists them."
        )
    if any(stream.length > length for stream in streams):
        file.note_damage(f"{file}: its {kind} channels differ in length; reading {length} samples")
    heterodyned = kind is Kind.ULTRASOUND and (options.heterodyned or contents.heterodyned)
    channels = tuple(c.channel if contents.kind else with_place(c.channel, kind) for c in columns)
    try:
        source = Source(kind, rate_hz, channels, heterodyned, contents.lead_ns)
    except BadInputError as error:
        raise BadInputError(f"{file}: {error}. {_way_out(kind, columns, options)}") from error
    # A load is a share of the rated current, which is primary.
    is_secondary = kind is Kind.CURRENT and contents.ratios and options.scale is None
    ratios = np.array([[contents.ratios[c.number - 1]] for c in columns]) if is_secondary else None

    def read(start: int, end: int) -> Samples:
        end = max(start, min(end, length))
        if start == end:
            return np.empty((len(columns), 0), np.float32)
        stretches = {stream: stream.read(start, end) for stream in streams}
        samples = np.stack([stretches[column.stream][column.row] for column in columns])
        return samples if ratios is None else as_samples(samples * ratios)

    return Track(source, length, read)


def check_in_step(file: InputFile, columns: list[Column]) -> None:
    starts = [column.stream.start_s for column in columns if column.stream.start_s is not None]
    if starts and (apart_s := max(starts) - min(starts)) > _IN_STEP_S:
        file.warn(
            f"{file}: its channels start up to {apart_s:.4g} s apart, and are read as if together. "
            "--signal chooses the channels."
        )


def unit_of(channel: Channel, options: ReadOptions) -> str:
    """`--unit` fills in a missing unit. With `--scale` it is that of the scaled values."""
    told = tidy_unit(options.unit)
    return (told or channel.unit) if options.scale is not None else (channel.unit or told)


def with_units(
    file: InputFile, tracks: dict[Kind, Track], options: ReadOptions
) -> dict[Kind, Track]:
    told_kind = kind_of_unit(tidy_unit(options.unit))
    with_unit = {}
    for kind, track in tracks.items():
        channels = track.source.channels
        # Among several sources, `g` is meant for the accelerometers, and is not the flux's gauss.
        if len(tracks) == 1 or told_kind in (kind, None):
            channels = tuple(replace(each, unit=unit_of(each, options)) for each in channels)
        for channel in channels:
            _check_unit(file, kind, channel)
        with_unit[kind] = replace(track, source=replace(track.source, channels=channels))
    return with_unit


def _check_unit(file: InputFile, kind: Kind, channel: Channel) -> None:
    if kind is Kind.VIBRATION and is_velocity_or_displacement(channel):
        named = " in ".join(filter(None, [channel.name or "its channel", channel.unit]))
        raise BadInputError(
            f"{file}: {named} is a velocity or a displacement, and vibration is judged as "
            "acceleration. Export that, in g or m/s², or choose other channels with --signal."
        )
    if not suits(channel.unit, kind):
        file.warn(
            f"{file}: {channel.unit!r} is no known unit of {kind}, so it is not converted. "
            "--scale with --unit converts it."
        )


def _way_out(kind: Kind, columns: list[Column], options: ReadOptions) -> str:
    if len(columns) > MAX_CHANNELS:
        return f"Choose some with --signal {kind}=CHANNELS."
    if options.rate_hz == columns[0].stream.rate_hz:
        return "Check --rate and --signal."
    if advice := log_advice(columns[0].stream.rate_hz):
        return advice
    if kind is Kind.ULTRASOUND and not options.heterodyned:
        return "Pass --heterodyned if the detector shifted it to audio, or --signal sound."
    return "Check --signal, and pass --rate if the file's times have no unit and are not seconds."
