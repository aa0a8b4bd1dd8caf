"""Other spellings of a unit, a rate, a counter or a label give the plain spelling's result."""

import bz2
import lzma
import struct

import h5py
import numpy as np
import pyarrow.parquet
import pytest
import scipy.io

import coilwatch
from coilwatch.files import read_manifest
from coilwatch.files.sheet import read_sheet
from tests.files.instruments import RATE_HZ, TIMES, VALUES, rows, zipped
from tests.files.test_columns import MICROS, STEPS, table
from tests.files.test_field_files import only, segments, wav_with

G = 9.80665
FACTORS = {
    **dict.fromkeys(["x (0..16 g)", "x (-2 to 2 g)", "x (FS 16g)", "x {g}", "x (g-force)"], G),
    **dict.fromkeys(["x (16g) mg", "x (mg) (±16 g)", "x (milli g)", "acc.mg"], G / 1000),
    **dict.fromkeys(["x (m·s⁻²)", "x (meters/second^2)", "x (m/sÂ²)", "x (m/s² rms)"], 1),
    **dict.fromkeys(["x (micro T)", "x (ÂµT)", "x (æT)", "x (?T)"], 1e-3),
    **{"x (in/sec^2)": 0.0254, "x (Gal)": 0.01, "x (nanotesla)": 1e-6},
}


@pytest.mark.parametrize("heading", FACTORS)
def test_a_unit_is_converted_however_it_is_spelt(heading, saved):
    source, _ = only(coilwatch.read(saved(f"time,{heading}\n" + rows("{t},{x}"))))

    assert source.to_standard_units().item() == pytest.approx(FACTORS[heading])


@pytest.mark.parametrize("unit", ["A/m", "Oe", "mWb", "毫T"])
def test_a_unit_that_cannot_be_converted_is_named(unit, saved):
    path = saved(f"time,B [{unit}]\n" + rows("{t},{x}"))

    assert f"'{unit}' is no known unit" in coilwatch.read(path, signal="flux").warnings[0]


@pytest.mark.parametrize("heading", ["VelocityX", "x (±20 mm/s)", "x (nm/s)", "x (micron)"])
def test_velocity_is_refused_however_it_is_spelt(heading, saved):
    with pytest.raises(coilwatch.BadInputError, match="velocity or a displacement"):
        coilwatch.read(saved(f"time,{heading}\n" + rows("{t},{x}")), signal="vibration")


TABLES = {
    "uptime": table("uptime_ms,ax,ay\n", 5000 + TIMES * 1000, ...),
    "serial days": table("time,ax,ay\n", 45_750.5 + TIMES / 86_400, ...),
    "microseconds of a second": table("micros,ax,ay\n", (MICROS + 980_000) % 10**6, ...),
    "12 bits": table("t,ax,ay,n\n", TIMES, ..., (STEPS + 4050) % 4096),
    "packets": table("t,ax,ay,packet\n", TIMES, ..., STEPS // 50),
    "a countdown": table("t,ax,ay,left\n", TIMES, ..., 120 - STEPS),
    "4 bits": "rate,2000\n" + table("ax,ay,seq\n", ..., STEPS % 16),
}


@pytest.mark.parametrize("name", TABLES)
def test_clocks_and_counters_leave_the_signals_and_the_rate(name, saved, read):
    stream, samples = read(saved(TABLES[name]))

    assert stream.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


def test_negative_numbers_in_accounting_formats(saved, read):
    samples = read(saved("a\n" + "(1.5)\n2.5-\n3.5\n" * 9), RATE_HZ)[1]

    assert samples[0, :3].tolist() == [-1.5, -2.5, 3.5]


def test_a_second_record_of_a_round_length_is_no_wrap(saved, read):
    with pytest.raises(coilwatch.BadInputError, match="time runs back"):
        read(saved("index,a\n" + "".join(f"{n % 1024},{n % 7}\n" for n in range(2048))), RATE_HZ)


def test_an_interval_and_a_count_above_the_samples_are_skipped(saved, read):
    samples = read(saved("0.0005\n1200\n" + rows("{x}")), RATE_HZ)[1]

    np.testing.assert_allclose(samples[0], VALUES[0], atol=1e-6)


@pytest.mark.parametrize(
    "variables",
    [
        {"t": TIMES, "x": VALUES.T, "unit": "mg"},
        {"x": VALUES.T, "info": {"fs": 2000, "unit": "mg"}},
        {"rate": 25, "x": VALUES.T, "sr": 2000, "units": np.array(["mg", "mg"], object)},
        {"x": VALUES.T, "rate": 2, "rate_unit": "kHz", "Units": "mg"},
        {"x": VALUES.T, "Ts": 0.0005, "unit": "mg"},
    ],
    ids=range(5),
)
def test_arrays_find_their_rate_and_unit(variables, tmp_path, read):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    stream, _ = read(tmp_path / "a.mat")

    assert (stream.rate_hz, [each.unit for each in stream.channels]) == (2000, ["mg", "mg"])


def test_hdf5_and_parquet_state_a_unit_beside_the_samples(tmp_path, read):
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root["data/x"], root["data/time"] = VALUES[0], 1000 * TIMES
        root["data/time"].attrs["units"] = "milliseconds since 2025-01-01"
        root.create_group("meta").attrs["unit"] = "mg"
    frame = pyarrow.table({"time": TIMES, "x": VALUES[0]}, metadata={"unit": "mg"})
    pyarrow.parquet.write_table(frame, tmp_path / "a.parquet")

    for stream, _ in (read(tmp_path / "a.h5"), read(tmp_path / "a.parquet")):
        assert (stream.rate_hz, [each.unit for each in stream.channels]) == (2000, ["mg"])


@pytest.mark.parametrize("key", ["NI_SampleRate", "Sample Rate Hz", "samples_per_second"])
def test_a_rate_is_found_under_other_keys(key, tmp_path):
    assert only(segments(tmp_path / "a.tdms", (100, {key: 2000})))[0].rate_hz == 2000


def test_an_older_bat_recorder_states_its_time_expansion(tmp_path):
    path = wav_with(tmp_path / "a.wav", b"wamd", struct.pack("<HIHHIH", 0, 2, 1, 15, 2, 10))

    assert only(coilwatch.read(path, signal="ultrasound"))[0].rate_hz == 80_000


@pytest.mark.parametrize(
    "pack", [bz2.compress, lzma.compress, lambda data: zipped({"a.csv": data, "meta/b.csv": "b"})]
)
def test_other_packing(pack, saved, read):
    np.testing.assert_allclose(read(saved(pack(rows("{t},{x},{y}").encode())))[1], VALUES, 1e-6)


@pytest.mark.parametrize("last", ["Site total", "Gesamtsumme", "Итого", "2 units", "Note: in kVA"])
def test_a_last_row_of_totals_or_notes_is_no_asset(last, saved):
    path = saved(f"asset,name\nTotal-1,Shed\n{last},\n")

    assert [cells["asset"] for _, cells in read_sheet(path, ("asset",), ("name",))] == ["Total-1"]


def test_a_label_that_looks_normal_is_normal_or_is_warned_of(saved, caplog):
    labels = ["(Normal)", "normal\u200b", "No faults", "O.K.", "nomal", "abnormal"]
    lines = (f"{saved('', f'{n}.wav')},{label},1\n" for n, label in enumerate(labels))

    entries = read_manifest(saved("path,label,group\n" + "".join(lines)))

    assert [entry.label for entry in entries] == ["normal"] * 4 + ["nomal", "abnormal"]
    assert ["'nomal' counts as a fault" in line for line in caplog.messages] == [True]
