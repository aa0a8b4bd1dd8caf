"""What a WAV's other chunks state, which libsndfile passes over: true rate, scale and start."""

import re
import shutil
import struct
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from coilwatch.files.contents import Stream
from coilwatch.files.input_file import InputFile
from coilwatch.signals.sources import Channel

Chunks = dict[bytes, range]
"""Where the body of each chunk lies, by its name."""

TRAILER_BYTES = 4_096
"""Room for the tags that some programs append without counting them."""

_MOST_CHUNKS = 256
_LONGEST_CHUNK = 1 << 16
_NAME = re.compile(rb"[ -~]{4}")
_CALIBRATION = re.compile(rb"(?<!\d)(?![23]\d{26})\d*(\d{5})(\d{5})\d{6}[ \0]*$")
"""The CAL1 chunk of a USB accelerometer ends with each channel's counts per m/s², and a date.
Formats 2 and 3 are of voltage inputs, and have longer numbers."""
_FULL_SCALE_COUNTS = 2**23
_WAMD_EXPANSION = 0x0F
_BEXT_TIME = slice(320, 338)


def find_chunks(file: InputFile) -> Chunks:
    chunks: Chunks = {}
    offset, size = 12, file.path.stat().st_size
    for _ in range(_MOST_CHUNKS if file.start.startswith((b"RIFF", b"RF64")) else 0):
        header = file.read(offset, 8)
        stated = header[4:]
        if header == b"data\xff\xff\xff\xff" and b"ds64" in chunks:
            stated = _body(file, chunks, b"ds64")[8:16]
        body = range(offset + 8, offset + 8 + min(int.from_bytes(stated, "little"), 1 << 62))
        if not _NAME.match(header) or (body.stop > size and header[:4] != b"data"):
            break
        chunks.setdefault(header[:4], body)
        offset = body.stop + len(body) % 2
    return chunks


def closed(file: InputFile, chunks: Chunks) -> InputFile:
    """Return the file, or a mended copy if its recorder stopped before it wrote the data's size."""
    if (data := chunks.get(b"data")) is None or any(c.start > data.start for c in chunks.values()):
        return file
    size = file.path.stat().st_size
    is_tag = file.read(data.stop, 4).lstrip(b"\0").startswith((b"ID3", b"TAG", b"APE"))
    if size - data.stop <= (TRAILER_BYTES if data else 0) or is_tag or size >= 2**32:
        return file
    file.note_damage(f"{file} was never closed: reading the samples past its header's count too")
    copy = file.temporary_file("copy.wav")
    shutil.copyfile(file.path, copy.path)
    with copy.path.open("r+b") as target:
        # RF64 keeps both sizes in its first chunk.
        places = (20, 28) if b"ds64" in chunks else (4, data.start - 4)
        for place, body_start in zip(places, (8, data.start), strict=True):
            target.seek(place)
            target.write((size - body_start).to_bytes(4, "little"))
    return copy


def as_stated(file: InputFile, chunks: Chunks, stream: Stream) -> Stream:
    """Return the stream at its true rate, and in m/s² if it is calibrated."""
    guano = _guano(file, chunks)
    # A time-expanded recording has a header that plays it slowly.
    stated_hz, expansion = (_number(guano.get(key, "")) for key in ("samplerate", "te"))
    expansion = expansion or _wamd_expansion(_body(file, chunks, b"wamd"))
    if stated_hz == stream.rate_hz and (expansion or 1) > 1:
        file.warn(
            f"{file} states a time expansion of {expansion:g}, and yet its header's rate as the "
            "true one. If it plays slowed down, pass --rate."
        )
    if (true_hz := stated_hz or (stream.rate_hz or 0) * (expansion or 1)) != stream.rate_hz:
        chunk = "GUANO" if guano else "wamd"
        file.notes.guesses["rate"] = (
            f"from the {chunk} chunk; the header says {stream.rate_hz:g} Hz"
        )
        stream = replace(stream, rate_hz=true_hz)
    if b"CAL1" not in chunks:
        return stream
    found = _CALIBRATION.search(_body(file, chunks, b"CAL1")[-256:])
    counts = np.array(list(map(int, found.groups() if found else ())))
    if len(counts) != len(stream.channels) or not counts.all():
        file.warn(f"{file} has a CAL1 chunk that does not fit it. Pass --scale and --unit.")
        return stream
    file.notes.guesses["scale"] = (
        f"from the CAL1 chunk: {counts[0]} and {counts[1]} counts per m/s²"
    )
    channels = (Channel(unit="m/s²"),) * len(counts)
    return replace(stream.times(_FULL_SCALE_COUNTS / counts[:, None]), channels=channels)


def stated_start(file: InputFile, chunks: Chunks) -> datetime | None:
    broadcast = _body(file, chunks, b"bext")[_BEXT_TIME].decode("ascii", "replace")
    digits = re.sub(r"\D", "", broadcast)
    for text in (_guano(file, chunks).get("timestamp", ""), f"{digits[:8]}T{digits[8:]}"):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return None


def _body(file: InputFile, chunks: Chunks, name: bytes) -> bytes:
    body = chunks.get(name, range(0))
    return file.read(body.start, min(len(body), _LONGEST_CHUNK)) if body else b""


def _guano(file: InputFile, chunks: Chunks) -> dict[str, str]:
    lines = _body(file, chunks, b"guan").decode(errors="replace").replace("\0", " ").split("\n")
    fields = (line.partition(":") for line in lines)
    return {key.strip().lower(): value.strip() for key, _, value in fields}


def _wamd_expansion(body: bytes) -> int | None:
    """Older bat recorders write fields of a 16-bit tag, a 32-bit length and the value."""
    offset = 0
    while offset + 6 <= len(body):
        tag, length = struct.unpack_from("<HI", body, offset)
        if tag == _WAMD_EXPANSION:
            return int.from_bytes(body[offset + 6 : offset + 8], "little")
        offset += 6 + length
    return None


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"\d{1,9}(?:\.\d*)?", text) else None
