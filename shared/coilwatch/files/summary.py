"""What a file holds, channel by channel, for `coilwatch inspect`."""

from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np

from coilwatch.files.channel_selection import kind_shown, select
from coilwatch.files.contents import Stream
from coilwatch.files.input_file import InputFile
from coilwatch.files.opening import log_warnings, read_parts, start_of
from coilwatch.files.options import ReadOptions
from coilwatch.files.tracks import log_advice, unit_of, unknown_rate
from coilwatch.signals.sources import Kind

_BATCH_VALUES = 1 << 20


@dataclass(frozen=True)
class ChannelSummary:
    number: int
    name: str
    unit: str
    rms: float | None
    """Of the samples that are there, in `unit`, with any offset. None if there are none."""
    kind: Kind | None
    rate_hz: float | None
    samples: int
    missing: int
    """How many of `samples` are gaps, or not finite."""


@dataclass(frozen=True)
class Summary:
    """`samples` and `rate_hz` are those of the first channel."""

    file: str
    format: str
    samples: int
    rate_hz: float | None
    line_hz: float | None
    channels: tuple[ChannelSummary, ...]
    start: str | None
    """In ISO 8601, with a zone if the file gives one."""
    guessed: dict[str, str]
    left_out: tuple[str, ...]
    """Columns and arrays that are no channels."""
    warnings: tuple[str, ...]


def summarise(path: Path, options: ReadOptions) -> Summary:
    """Describe every channel, or those that the options choose."""
    channels: list[ChannelSummary] = []
    whole, formats, line_hz, start = InputFile.at(path), [], options.line_hz, None
    for file, contents, file_options in read_parts(whole, options):
        kinds = {
            column: contents.kind or kind_shown(column, options) for column in contents.columns
        }
        if file_options.signals:
            chosen = select(file, contents, file_options)
            kinds = {column: kind for kind, columns in chosen.items() for column in columns}
        if not any(column.stream.rate_hz for column in kinds):
            raise unknown_rate(file)
        if advice := log_advice(max(column.stream.rate_hz or 0 for column in kinds)):
            file.warn(f"{file} is no waveform, and its gaps may be longer than shown. {advice}")
        levels = {stream: _levels(stream) for stream in {column.stream for column in kinds}}
        for column, kind in kinds.items():
            stream, unit = column.stream, unit_of(column.channel, options)
            rms, missing = levels[stream][column.row]
            channels.append(
                ChannelSummary(
                    column.number,
                    column.name,
                    unit,
                    rms,
                    kind,
                    stream.rate_hz,
                    stream.length,
                    missing,
                )
            )
        formats.append(contents.format)
        line_hz, start = line_hz or contents.line_hz, start or start_of(contents)
    line_hz = line_hz if line_hz and isfinite(line_hz) else None
    first, form = channels[0], ", ".join(dict.fromkeys(formats))
    return Summary(
        str(path),
        form,
        first.samples,
        first.rate_hz,
        line_hz,
        tuple(channels),
        start.isoformat() if start else None,
        whole.notes.guesses,
        tuple(whole.notes.left_out),
        log_warnings(whole),
    )


def _levels(stream: Stream) -> list[tuple[float | None, int]]:
    """Return each channel's RMS, and how many samples it lacks."""
    squares, present = np.zeros(len(stream.channels)), np.zeros(len(stream.channels), np.int64)
    step = max(1, _BATCH_VALUES // len(stream.channels))
    for start in range(0, stream.length, step):
        samples = np.ascontiguousarray(stream.read(start, min(start + step, stream.length)))
        finite = np.isfinite(samples)
        squares += np.square(np.where(finite, samples, 0), dtype=np.float64).sum(axis=1)
        present += finite.sum(axis=1)
    return [
        (float(np.sqrt(total / count)) if count else None, stream.length - int(count))
        for total, count in zip(squares, present, strict=True)
    ]
