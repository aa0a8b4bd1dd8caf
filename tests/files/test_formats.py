import csv
import os
import tracemalloc

import comtrade
import numpy as np
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, open_recording
from coilwatch.files.formats.detection import read_contents
from coilwatch.files.input_file import InputFile
from coilwatch.files.summary import summarise
from coilwatch.signals.sources import Kind
from tests.files import instruments
from tests.files.instruments import RATE_HZ, TIMES, VALUES

VIBRATION = ReadOptions((Signal(Kind.VIBRATION),), line_hz=50)


def test_real_instrument_files_give_their_known_values(recordings):
    with (recordings / "formats/expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(expected) >= 28
    for row in expected:
        found = summarise(recordings / "formats" / row["path"], ReadOptions())

        assert (len(found.channels), found.samples) == (int(row["channels"]), int(row["samples"]))
        assert found.rate_hz == pytest.approx(float(row["rate_hz"]), rel=2e-3), row["path"]
        assert found.channels[0].rms == pytest.approx(float(row["first_rms"]), rel=1e-4)


@pytest.mark.parametrize("write", instruments.WRITERS)
def test_every_format_gives_the_same_track(write, tmp_path, caplog):
    track = open_recording(write(tmp_path), VIBRATION).tracks[Kind.VIBRATION]

    assert (track.source.rate_hz, track.length) == (RATE_HZ, 120)
    np.testing.assert_allclose(track.read(0, 120), VALUES, atol=1e-6)
    np.testing.assert_allclose(track.read(35, 85), VALUES[:, 35:85], atol=1e-6)
    assert not caplog.text


@pytest.mark.parametrize("write", instruments.WRITERS)
def test_open_recordings_hold_no_descriptor(write, tmp_path):
    path = write(tmp_path)
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    tracks = [open_recording(path, VIBRATION).tracks[Kind.VIBRATION] for _ in range(3)]

    assert all(track.read(0, 10).shape == (2, 10) for track in tracks)
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208


@pytest.mark.parametrize("write", [w for w in instruments.WRITERS if w != instruments.dated_text])
def test_a_file_cut_short_is_refused_or_read_with_a_warning_and_never_padded(
    write, tmp_path, caplog
):
    path = write(tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6])
    try:
        track = open_recording(path, VIBRATION).tracks[Kind.VIBRATION]
    except BadInputError as error:
        told = str(error)
    else:
        told, samples = caplog.text, track.read(0, track.length)
        assert samples.size < VALUES.size
        np.testing.assert_allclose(samples, VALUES[: len(samples), : track.length], atol=1e-6)

    assert "cut short" in told


@pytest.mark.parametrize("form", ["ASCII", "BINARY", "BINARY32", "FLOAT32"])
@pytest.mark.parametrize("year", ["", ",1999", ",2013"])
def test_comtrade_agrees_with_the_library(form, year, tmp_path, read):
    path = instruments.comtrade(tmp_path, form, year=year)

    np.testing.assert_allclose(read(path)[1], comtrade.load(str(path)).analog, atol=1e-6)
    assert summarise(path.with_suffix(".dat"), ReadOptions()).line_hz == 60


@pytest.mark.parametrize("rates", [f"1\n{RATE_HZ},110", "0\n0,110"])
def test_lost_comtrade_records_are_a_gap(rates, tmp_path, read):
    path = instruments.comtrade(tmp_path, rates=rates, numbers=[*range(1, 51), *range(61, 121)])
    stream, samples = read(path)

    assert stream.rate_hz == RATE_HZ
    assert np.flatnonzero(np.isnan(samples[0])).tolist() == list(range(50, 60))


def test_comtrade_with_two_rates_gives_its_larger_stretch(tmp_path, read, caplog):
    stream, samples = read(instruments.comtrade(tmp_path, rates="2\n500,20\n2000,120"))

    assert stream.rate_hz == 2000
    np.testing.assert_allclose(samples, VALUES[:, 20:], atol=1e-6)
    assert "changes its rate" in caplog.text


def test_comtrade_marks_a_missing_value(tmp_path, read):
    data = instruments.comtrade(tmp_path).with_suffix(".dat")
    data.write_bytes(data.read_bytes()[:8] + b"\x00\x80" + data.read_bytes()[10:])

    assert np.argwhere(np.isnan(read(data)[1])).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "times", [TIMES, np.datetime64("2024-03-05") + (TIMES * 1e6).astype("m8[us]")]
)
def test_tdms_with_a_time_channel(times, tmp_path, read):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(
            [ChannelObject("g", "Time", times), ChannelObject("g", "x", VALUES[0])]
        )
    stream, samples = read(tmp_path / "a.tdms")

    assert stream.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES[:1], atol=1e-6)


@pytest.mark.parametrize("array", [VALUES, VALUES.T, np.rec.fromarrays(VALUES, names="x,y")])
def test_an_array_may_lie_either_way(array, tmp_path, read):
    np.save(tmp_path / "a.npy", array)

    np.testing.assert_allclose(read(tmp_path / "a.npy", 1000)[1], VALUES, atol=1e-6)


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_a_pickle_is_refused(name, save, tmp_path):
    save(tmp_path / name, np.array([{}, {}], object))

    with pytest.raises(BadInputError, match="no array of numbers"):
        summarise(tmp_path / name, ReadOptions(rate_hz=1000))


@pytest.mark.parametrize("name", ["long.wav", "long.npy", "labview.tdms"])
def test_a_stretch_of_a_long_file_costs_little_memory(name, tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 3_000_000)).astype(np.float32)
    {
        "long.wav": lambda: soundfile.write(tmp_path / name, values.T, RATE_HZ, "FLOAT"),
        "long.npy": lambda: np.save(tmp_path / name, values),
        "labview.tdms": lambda: instruments.tdms(tmp_path, values, 50_000),
    }[name]()
    tracemalloc.start()
    (stream,) = read_contents(InputFile.at(tmp_path / name), ReadOptions(rate_hz=RATE_HZ)).streams
    samples = stream.read(2_000_000, 2_200_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    np.testing.assert_array_equal(samples, values[:, 2_000_000:2_200_000])
    assert peak < 0.75 * values.nbytes
