"""What field sensors and loggers write: the scale, the rate and the start are never lost."""

import struct
from datetime import UTC, datetime

import numpy as np
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, GroupObject, TdmsWriter

import coilwatch
from coilwatch.errors import BadInputError
from tests.files import instruments
from tests.files.instruments import COUNTS, RATE_HZ, VALUES, rows

HUM = np.sin(2 * np.pi * 100 * np.arange(4000) / 8000) / 2
START = np.datetime64("2025-04-03T08:15:30")


def only(recording):
    (track,) = recording.tracks.values()
    return track.source, track.read(0, track.length)


def wav_with(path, name, body, samples=HUM):
    soundfile.write(path, samples, 8000, "PCM_24")
    data = path.read_bytes() + name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)
    path.write_bytes(data[:4] + struct.pack("<I", len(data) - 8) + data[8:])
    return path


@pytest.mark.parametrize("fields", [b"Samplerate: 80000\nTE: 10", b"TE:  10\0"])
def test_guano_gives_the_true_rate_and_the_start(fields, tmp_path):
    body = b"GUANO|Version: 1.0\nTimestamp: 2025-04-03T08:15:30Z\n" + fields
    recording = coilwatch.read(wav_with(tmp_path / "a.wav", b"guan", body), signal="ultrasound")

    assert only(recording)[0].rate_hz == 80_000
    assert recording.start == datetime(2025, 4, 3, 8, 15, 30, tzinfo=UTC)


def test_a_calibration_chunk_gives_metres_per_second_squared(tmp_path):
    counts = np.c_[33_000 * HUM, 65_000 * HUM]
    body = b"333D01  000123  1000123" + b"33000" + b"65000" + b"250403 "
    source, samples = only(
        coilwatch.read(wav_with(tmp_path / "a.wav", b"CAL1", body, counts / 2**23))
    )

    assert (source.kind, source.channels[0].unit) == ("vibration", "m/s²")
    np.testing.assert_allclose(samples, [HUM, HUM], atol=1e-4)


@pytest.mark.parametrize("counted", [0, 200])
def test_a_wav_that_was_never_closed_is_read_whole(counted, tmp_path):
    soundfile.write(path := tmp_path / "vibration.wav", HUM, 8000, "PCM_16")
    data = bytearray(path.read_bytes())
    data[4:8], data[40:44] = struct.pack("<I", 36 + counted), struct.pack("<I", counted)
    path.write_bytes(data)
    recording = coilwatch.read(path)

    np.testing.assert_allclose(only(recording)[1][0], HUM, atol=1e-4)
    assert recording.damaged
    assert "never closed" in recording.warnings[0]


@pytest.mark.parametrize("name", ["phone.mp3", "phone.ogg"])
def test_lossy_audio_is_sound(name, tmp_path):
    soundfile.write(tmp_path / name, np.tile(HUM, 4), 8000)
    recording = coilwatch.read(tmp_path / name)
    source, samples = only(recording)

    assert (source.kind, source.rate_hz, recording.warnings) == ("sound", 8000, ())
    np.testing.assert_allclose(samples[0, 4000:8000], HUM, atol=0.05)


def segments(path, *stated):
    with TdmsWriter(path) as writer:
        for length, properties in stated:
            values = np.resize(VALUES[0], length)
            writer.write_segment([ChannelObject("run", "core", values, properties)])
    return coilwatch.read(path, signal="vibration")


def timing(rate_hz, later_ms=0):
    return {"wf_increment": 1 / rate_hz, "wf_start_time": START + np.timedelta64(later_ms, "ms")}


@pytest.mark.parametrize(
    ("stated", "rate_hz", "length", "missing", "told"),
    [
        ([(100, timing(1000)), (300, timing(4000, 100))], 4000, 300, 0, "longest stretch"),
        ([(300, timing(4000)), (100, timing(1000, 75))], 4000, 300, 0, "longest stretch"),
        ([(100, timing(2000)), (100, timing(2000, 550))], 2000, 1200, 1000, "are missing"),
        ([(100, timing(2000)), (200, timing(2000, 3_600_000))], 2000, 200, 0, "longest stretch"),
        ([(100, timing(2000)), (100, timing(2000, 50)), (100, {})], 2000, 300, 0, ""),
        ([(100, {}), (100, timing(2000))], 2000, 200, 0, ""),
        ([(100, {"Sample Rate": 2000, "wf_increment": 1.0})], 2000, 100, 0, ""),
    ],
)
def test_tdms_segments_keep_their_own_timing(stated, rate_hz, length, missing, told, tmp_path):
    recording = segments(tmp_path / "a.tdms", *stated)
    source, samples = only(recording)

    assert (source.rate_hz, samples.size, np.isnan(samples).sum()) == (rate_hz, length, missing)
    assert len(recording.warnings) == bool(told)
    assert told in "".join(recording.warnings)


def test_a_tdms_group_may_state_the_rate(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        group = GroupObject("run", {"SampleRate (kHz)": 2.0})
        writer.write_segment([group, ChannelObject("run", "core", VALUES[0], {"Unit": "g"})])

    assert only(coilwatch.read(tmp_path / "a.tdms"))[0].rate_hz == 2000


@pytest.mark.parametrize("per_metre", [1000.0, 1 / 0.0254, 1 / 0.3048])
def test_uff_units_come_from_data_set_164(per_metre, tmp_path):
    units = {"units_code": 9, "length": per_metre, "force": 1.0, "temp": 1.0, "temp_offset": 0.0}
    pyuff.UFF(str(tmp_path / "analyser.uff")).write_sets({"type": 164, **units}, "add")
    source, samples = only(coilwatch.read(instruments.uff(tmp_path, unit="NONE")))

    np.testing.assert_allclose(samples * source.to_standard_units(), VALUES / per_metre, rtol=1e-5)


@pytest.mark.parametrize("write", [instruments.text, instruments.comtrade, instruments.uff])
def test_microtesla_in_an_old_code_page_is_converted(write, tmp_path):
    path = write(tmp_path)
    data = path.read_bytes().replace(b"(g)", b"(\xb5T)").replace(b",g,", b",\xb5T,")
    path.write_bytes(data.replace(b" g  ", b" \xb5T ").replace(b"  g\n", b" \xb5T\n"))
    source, samples = only(coilwatch.read(path))

    assert source.kind == "flux"
    np.testing.assert_allclose(samples * source.to_standard_units(), VALUES / 1000, atol=1e-9)


@pytest.mark.parametrize(
    ("year", "form", "value", "is_missing"),
    [
        ("", "BINARY", -1, True),
        ("", "BINARY", -32768, False),
        ("", "ASCII", 99_999, False),
        ("", "ASCII", 999_999, True),
        (",1999", "BINARY", -1, False),
        (",1999", "BINARY", -32768, True),
        (",1999", "ASCII", 99_999, True),
    ],
)
def test_comtrade_marks_a_missing_value_by_its_revision(year, form, value, is_missing, tmp_path):
    counts = np.tile(np.rint(3000 * np.sin(np.arange(120) * np.pi / 20)).astype(int) - 1, (2, 1))
    counts[0, 10] = value
    samples = only(coilwatch.read(instruments.comtrade(tmp_path, form, counts=counts, year=year)))[
        1
    ]

    assert np.isnan(samples[0, 10]) == is_missing
    np.testing.assert_allclose(samples[1], counts[1] / 1000, atol=1e-6)  # its -1 are values


def test_a_spare_word_in_each_comtrade_record_is_passed_over(tmp_path):
    data = instruments.comtrade(tmp_path).with_suffix(".dat")
    records = np.frombuffer(data.read_bytes(), np.uint8).reshape(120, -1)
    data.write_bytes(np.pad(records, ((0, 0), (0, 2))).tobytes())
    np.testing.assert_allclose(only(coilwatch.read(data))[1], VALUES, atol=1e-6)

    data.write_bytes(np.pad(records, ((0, 0), (0, 12))).tobytes())
    with pytest.raises(BadInputError, match="record size does not match"):
        coilwatch.read(data)


@pytest.mark.parametrize("form", ["ASCII", "BINARY"])
def test_comtrade_data_without_its_configuration_is_refused(form, tmp_path):
    instruments.comtrade(tmp_path, form).unlink()

    with pytest.raises(BadInputError, match=r"relay\.cfg.* is missing"):
        coilwatch.read(tmp_path / "relay.dat", rate=2000, signal="flux")


def test_comtrade_currents_are_primary_and_flux_stays_as_stored(tmp_path):
    path = instruments.comtrade(tmp_path)
    header = path.read_text().replace("top,A,,g", "IB,,,A").replace("bottom,A,,g", "IA,,,A")
    path.write_text(header.replace(",1,1,S", ",600,5,S"))
    recording = coilwatch.read(path)
    source, samples = only(recording)

    assert (source.kind, [each.position for each in source.channels]) == ("current", ["B", "A"])
    np.testing.assert_allclose(samples, 120 * VALUES, rtol=1e-6)
    np.testing.assert_allclose(only(coilwatch.read(path, signal="flux"))[1], VALUES, atol=1e-6)
    assert recording.start.isoformat() == "2024-02-01T10:00:00"


@pytest.mark.parametrize(
    "heading",
    ["Z (100g)", "Z [±16 g]", "Z (+/-2.5g)", "Z (g ±8)", "acc_16g", "Z (g pk)", "Z [g] (±8)"],
)
def test_a_range_beside_the_unit_leaves_the_unit(heading, saved):
    source, _ = only(coilwatch.read(saved(f"time,{heading}\n" + rows("{t},{x}"))))

    assert source.channels[0].unit == "g"


@pytest.mark.parametrize("unit", ["0.001 g", "100 mV/g"])
def test_a_factor_in_the_unit_is_not_dropped_in_silence(unit, saved):
    path = saved(f"time,Z ({unit})\n" + rows("{t},{x}"))

    assert f"'{unit}' is no known unit" in coilwatch.read(path, signal="vibration").warnings[0]


@pytest.mark.parametrize(
    "heading", ["core (mm/s)", "core [in/s rms]", "velocity", "x_mm_s", "z (µm)"]
)
def test_velocity_is_never_judged_as_acceleration(heading, saved):
    with pytest.raises(BadInputError, match="velocity or a displacement"):
        coilwatch.read(saved(f"time,{heading}\n" + rows("{t},{x}")), signal="vibration")


def test_scale_and_unit_convert_what_the_file_states(saved):
    path = saved("time,a (mV),b (mV)\n" + rows("{t},{x},{y}", values=COUNTS))
    source, samples = only(coilwatch.read(path, signal="vibration", scale=0.001, unit="g"))

    assert [channel.unit for channel in source.channels] == ["g", "g"]
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


@pytest.mark.parametrize("write", instruments.WRITERS)
def test_the_rate_flag_overrides_a_stated_rate_and_says_so(write, tmp_path):
    recording = coilwatch.read(write(tmp_path), signal="vibration", rate=1.5 * RATE_HZ)

    assert only(recording)[0].rate_hz == 1.5 * RATE_HZ
    assert "3000" in recording.warnings[0]
    assert not recording.damaged
