"""Damaged files give a result or a clear error. COILWATCH_FUZZ_ROUNDS makes the run longer."""

import lzma
import os
import random
import re
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest, write_recording
from coilwatch.files.summary import summarise
from coilwatch.signals.sources import Kind
from tests.files import instruments

ROUNDS = int(os.environ.get("COILWATCH_FUZZ_ROUNDS", 60))
LARGEST_ALLOCATION = 64 << 20
OPTIONS = [ReadOptions((Signal(Kind.VIBRATION),), rate_hz=rate) for rate in (None, 2000)]
NUMBERS = [b"0", b"-1", b"2000000000", b"9" * 30, b"1e308", b"1e-320", b"1e999", b"nan", b""]
TOKENS = [*NUMBERS, b",", b";", b"\t", b'"', b"\n", b"\r", b"#", b"\0", b"\xb5", b" ", b"(", b":"]
WORDS = [b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\0\0\0\x10", b"\1\0\0\0"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def damaged(data, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(min(len(data), chance.choice([100, 400, 10**9])) + 1)
        head, tail = data[:at], data[at:]
        data = head + chance.choice(
            [
                b"",
                chance.randbytes(1) + tail[1:],
                chance.choice(WORDS) + tail[4:],
                chance.choice(TOKENS) + tail,
                tail[chance.randrange(200) :],
                head[-chance.randrange(1, 200) :] + tail,
                re.sub(rb"[\d.]+", chance.choice(NUMBERS), tail, count=1),
            ]
        )
    return data


def own_wav(folder):
    write_recording(open_recording(instruments.wav(folder), OPTIONS[0]), folder / "own")
    return folder / "own" / "vibration.wav"


def mp3(folder, name="phone.mp3"):
    soundfile.write(folder / name, np.tile(instruments.VALUES[0], 10), 8000)
    return folder / name


def ogg(folder):
    return mp3(folder, "phone.ogg")


def unicode_text(folder):
    path = instruments.text(folder)
    path.write_text(path.read_text(), "utf-16")
    return path


def wav_with_chunks(folder):
    path = instruments.wav(folder)
    chunks = b"wamd\x08\0\0\0\x0f\0\x02\0\0\0\x0a\0"
    chunks += b"guan\x06\0\0\0TE: 10" + b"CAL1\x10\0\0\0" + b"3300065000250403"
    path.write_bytes(path.read_bytes().replace(b"data", chunks + b"data", 1))
    return path


def xz_text(folder):
    (folder / "scope.csv.xz").write_bytes(lzma.compress(instruments.text(folder).read_bytes()))
    return folder / "scope.csv.xz"


def comtrade_data(folder):
    return instruments.comtrade(folder, rates="0\n0,120").with_suffix(".dat")


@pytest.mark.parametrize(
    "write",
    [
        *instruments.WRITERS,
        *(own_wav, comtrade_data, mp3, ogg, unicode_text, wav_with_chunks, xz_text),
    ],
)
def test_a_damaged_recording_gives_a_result_or_a_clear_error(write, tmp_path):
    path = write(tmp_path)
    intact, chance, errors = path.read_bytes(), random.Random(write.__name__), []
    summarise(path, OPTIONS[0])
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            path.write_bytes(damaged(intact, chance))
            try:
                track = open_recording(path, chance.choice(OPTIONS)).tracks[Kind.VIBRATION]
                assert track.read(0, track.length).shape[1] == track.length
            except BadInputError as error:
                errors.append(str(error))
            assert tracemalloc.get_traced_memory()[1] < LARGEST_ALLOCATION
    finally:
        tracemalloc.stop()

    assert errors
    assert [error for error in errors if path.name.partition(".")[0] not in error] == []


def test_a_damaged_manifest_gives_entries_or_a_clear_error(saved):
    saved("", "a.wav"), saved("", "b.wav")
    chance, read = random.Random(0), 0
    for _ in range(5 * ROUNDS):
        path = saved(damaged(b"path,label,group\na.wav,normal,1\nb.wav,arc,2\n", chance))
        with suppress(BadInputError):
            assert all(entry.path.exists() and entry.label for entry in read_manifest(path))
            read += 1

    assert 0 < read < 5 * ROUNDS
