"""The WAV that Coilwatch writes, whose comment describes the source."""

import json
import struct
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.input_file import InputFile
from coilwatch.files.outputs import check_output
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind

_VERSION = 1
MARK = '{"coilwatch":'
_LONGEST_COMMENT = 2_000
"""libsndfile drops a longer one without a word."""
_LARGEST_DATA = 2**32 - 4_096
_WRITE_SAMPLES = 1 << 18
_IEEE_FLOAT = 3


def described(file: InputFile, stream: Stream, comment: str) -> Contents:
    try:
        stated = json.loads(comment)
        if stated["coilwatch"] != _VERSION:
            raise BadInputError(
                f"{file} is in version {stated['coilwatch']} of Coilwatch's WAV comment, and this "
                f"program reads version {_VERSION}. Upgrade Coilwatch."
            )
        channels = tuple(Channel(*map(str, fields)) for fields in stated["channels"])
        rate_hz = float(stated["rate_hz"])
        # A sound editor keeps the comment when it resamples or drops channels.
        if len(channels) != len(stream.channels):
            channels = stream.channels
        exact_hz = rate_hz if round(rate_hz) == stream.rate_hz else stream.rate_hz
        return Contents(
            "WAV",
            (Stream(channels, exact_hz, stream.length, stream.read),),
            float(stated["line_hz"]),
            Kind(stated["kind"]),
            bool(stated["heterodyned"]),
            int(stated["lead_ns"]),
        )
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise BadInputError(
            f"{file} has a damaged Coilwatch comment ({error}). Write the file again."
        ) from error


def write_recording(recording: Recording, folder: Path) -> None:
    """Write a float WAV for each kind, which `open_recording` reads back with no options."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind in Kind:
            path = folder / f"{kind}.wav"
            if kind in recording.tracks:
                check_output(path, _is_own)
                _write_track(recording.tracks[kind], recording.line_hz, path)
            elif path.exists():
                raise BadInputError(
                    f"{path} is left from another recording, and would be read as part of this "
                    "one. Remove it, or choose another folder."
                )
    except OSError as error:
        raise BadInputError(f"{folder} cannot be written: {error.strerror}") from error


def _is_own(path: Path) -> bool:
    return MARK.encode() in InputFile.at(path).start


def _write_track(track: Track, line_hz: float, path: Path) -> None:
    # libsndfile stamps a float WAV with the time of day, so equal samples would differ in bytes.
    source = track.source
    stated: dict[str, Any] = {
        "coilwatch": _VERSION,
        "kind": source.kind,
        "rate_hz": float(source.rate_hz),
        "line_hz": float(line_hz),
        "heterodyned": source.heterodyned,
        "lead_ns": int(source.lead_ns),
        "channels": [astuple(channel) for channel in source.channels],
    }
    comment = json.dumps(stated, separators=(",", ":")).encode()
    count, rate = len(source.channels), round(source.rate_hz)
    size = 4 * count * track.length
    if len(comment) > _LONGEST_COMMENT:
        raise BadInputError(f"the channels' names do not fit the comment of {path}; shorten them")
    if size > _LARGEST_DATA:
        raise BadInputError(f"{path} would pass the 4 GB that WAV allows; write a shorter stretch")
    layout = struct.pack("<HHIIHHH", _IEEE_FLOAT, count, rate, 4 * count * rate, 4 * count, 32, 0)
    header = (
        b"WAVE"
        + _chunk(b"fmt ", layout)
        + _chunk(b"fact", struct.pack("<I", track.length))
        + _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment + b"\0" * (2 - len(comment) % 2)))
        + struct.pack("<4sI", b"data", size)
    )
    # Moved into place at the end: the track may be reading the file that it replaces.
    unfinished = path.with_name(f".{path.name}.part")
    with unfinished.open("wb") as file:
        file.write(struct.pack("<4sI", b"RIFF", len(header) + size) + header)
        for start in range(0, track.length, _WRITE_SAMPLES):
            samples = track.read(start, min(start + _WRITE_SAMPLES, track.length))
            file.write(np.asarray(samples.T, "<f4").tobytes())
    unfinished.replace(path)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body
