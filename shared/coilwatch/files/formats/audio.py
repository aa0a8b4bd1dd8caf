"""Sound files, through libsndfile: WAV, RF64, W64, FLAC, AIFF, MP3 and Ogg."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats import own_wav, wav_chunks
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import check_unpacked_size
from coilwatch.signals.sources import Channel, Kind, Samples

_MARKS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"ID3\2", b"ID3\3", b"ID3\4")
_SUFFIXES = (".wav", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff")
_LOSSY = ("MP3", "OGG")
_FALSE_SIZE = re.compile(r"(?:data|SSND|riff|RIFF|Riff size) : (\d+) \(should be (\d+)\)")
"""How libsndfile's log notes a size in the header that the file does not have."""
_UNKNOWN_SIZES = (2**31 - 1, 2**32 - 1)
"""What a recorder puts in the header when it writes to a pipe."""
_BLOCK_VALUES = 1 << 18


def is_audio(file: InputFile) -> bool:
    return file.start.startswith(_MARKS) or file.suffix in _SUFFIXES


def read_audio(file: InputFile, options: ReadOptions) -> Contents:
    chunks = wav_chunks.find_chunks(file)
    stored = wav_chunks.closed(file, chunks)
    with _opened(stored) as sound:
        rate_hz, count, length = float(sound.samplerate), sound.channels, sound.frames
        comment, sizes = sound.comment, _FALSE_SIZE.findall(sound.extra_info)
        form = sound.format.replace("WAVEX", "WAV")
        if form in _LOSSY:
            stored, length = _decoded(file, sound)
    for stated, found in ((int(stated), int(found)) for stated, found in sizes[-1:]):
        if found < stated and stated not in _UNKNOWN_SIZES:
            file.note_damage(f"{file} is cut short: reading the {length} samples that are there")
        elif found > stated + wav_chunks.TRAILER_BYTES:
            file.note_damage(f"{file} has {found - stated} bytes more than its header counts")

    def read(start: int, end: int) -> Samples:
        # Opened anew for each read, so that a thousand recordings hold no descriptor.
        with _opened(stored) as sound:
            sound.seek(min(start, sound.frames))
            samples: Samples = sound.read(end - start, "float32", always_2d=True).T
        if samples.shape != (count, end - start):
            raise BadInputError(f"{file} is damaged or has changed, from sample {start} on")
        return samples

    stream = Stream((Channel(),) * count, rate_hz, length, read)
    if comment.startswith(own_wav.MARK):
        return own_wav.described(file, stream, comment)
    contents = Contents(form, (wav_chunks.as_stated(file, chunks, stream),))
    likely = Kind.SOUND if form in _LOSSY else None
    return replace(contents, likely_kind=likely, start=wav_chunks.stated_start(file, chunks))


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(file.path.absolute())) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        raise BadInputError(
            f"{file} is cut short, damaged, or no sound file: {error.error_string}"
        ) from error


def _decoded(file: InputFile, sound: Any) -> tuple[InputFile, int]:
    """Decode a lossy file once. Seeking in one is slow, and its stated length is an estimate."""
    import soundfile

    copy, length = file.temporary_file("copy.w64"), 0
    with soundfile.SoundFile(copy.path, "w", sound.samplerate, sound.channels, "FLOAT") as target:
        while len(block := sound.read(_BLOCK_VALUES // sound.channels, "float32")):
            length += len(block)
            check_unpacked_size(file, 4 * length * sound.channels)
            target.write(block)
    if length < 0.98 * sound.frames:
        file.note_damage(f"{file} may be cut short: reading the {length} samples that are there")
    return copy, length
