"""The public functions, and the commands that are shells over them."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import coilwatch as api
from coilwatch.files import write_recording
from coilwatch.models.diagnosis import Tally
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.baseline.hums import hum as plain_hum
from tests.baseline.hums import recorded

UNIT = make_unit(0, 50.0)
TIMES = np.arange(8000) / 8000


def hum(seed=0, strength=1.0):
    lines = np.sin(2 * np.pi * 100 * TIMES) + 0.5 * strength * np.sin(2 * np.pi * 200 * TIMES)
    return 0.01 * lines + np.random.default_rng(seed).normal(0, 2e-4, TIMES.size)


def changed(recording, kind, change):
    track = recording.tracks[kind]
    samples = track.read(0, track.length).copy()
    change(samples, round(track.source.rate_hz))
    return replace(recording, tracks={**recording.tracks, kind: Track.of(track.source, samples)})


def test_importing_loads_no_numerical_library():
    code = "import coilwatch, sys; print({'numpy', 'scipy', 'pydantic'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (hum(), {"rate": 8000, "signal": "vibration", "unit": "g"}),
        (hum()[:, None].tolist(), {"rate": 8000, "signal": ["vibration=1"], "unit": "g"}),
        ({"time": TIMES, "core (g)": hum()}, {}),
        ({"time": np.datetime64("2025") + (TIMES * 1e9).astype("m8[ns]"), "a_g": hum()}, {}),
    ],
    ids=range(4),
)
def test_an_array_gives_named_indicators_with_units(source, flags):
    rows = api.indicators(api.read(source, line_hz=50, **flags))

    (line,) = [row for row in rows if row["quantity"] == "2f"]
    assert (line["value"], line["unit"]) == (pytest.approx(0.098, rel=0.02), "m/s²")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (hum(), "--rate"),
        ([[1, 2], [3]], "no table"),
        (None, "real numbers"),
        (["a.wav", "b.wav"], "own call"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(source, message):
    with pytest.raises(api.BadInputError, match=message):
        api.read(source, signal="vibration")


def test_the_functions_and_the_commands_agree(coilwatch, tmp_path):
    paths = [tmp_path / f"{n}.wav" for n in range(3)]
    for seed, (path, strength) in enumerate(zip(paths, [1, 1, 8], strict=True)):
        soundfile.write(path, hum(seed, strength), 8000, "FLOAT")
    flags = {"signal": "vibration", "unit": "g"}

    baseline = api.learn([api.read(paths[0], **flags)], out=tmp_path / "b.json")
    results = [api.diagnose(path, baseline, **flags) for path in paths[1:]]
    printed = coilwatch(
        "diagnose", *paths[1:], "--baseline", tmp_path / "b.json", "--unit", "g", "--json"
    )

    assert [result.anomalous for result in results] == [False, True]
    assert list(map(json.loads, printed.stdout.splitlines())) == list(map(dict, results))


@pytest.mark.parametrize("error", [-0.03, 0.02])
def test_a_clock_error_is_reported_and_changes_no_verdict(error):
    track = record(UNIT, State("loose_bolts"), 1, 0).tracks[Kind.VIBRATION]
    samples, rate_hz = track.read(0, track.length), track.source.rate_hz
    past = record(UNIT, State(), 1, 1).tracks[Kind.VIBRATION].read(0, track.length)

    true, off = (
        api.diagnose(samples, api.learn([past], **flags), **flags)
        for flags in ({"rate": rate_hz * (1 + e), "signal": "vibration"} for e in (0, error))
    )

    assert (true.clock_error, off.clock_error) == (
        {},
        {"vibration": pytest.approx(error, abs=0.004)},
    )
    assert {verdict.label for verdict in true.verdicts + off.verdicts} == {"loose_bolts"}


@pytest.mark.parametrize("seed", range(5))
def test_noise_shows_no_clock_error(seed):
    noise = np.random.default_rng(seed).normal(size=2000)

    assert api.diagnose(noise, models=[], rate=8000, signal="vibration").clock_error == {}


def test_learn_uses_one_channel_and_says_that_the_other_is_flat():
    baseline = api.learn([np.c_[hum(), 0 * TIMES]], rate=8000, signal="vibration")

    assert "vibration channel 2 is flat" in baseline.left_out[0]
    assert baseline.sensors()["vibration"]["windows"] == 6


def test_two_seconds_of_arcing_in_ten_are_an_arc():
    arcing = record(UNIT, State("arc"), 2, 1).tracks[Kind.ULTRASOUND]

    def splice(samples, rate):
        samples[:, 5 * rate : 7 * rate] = arcing.read(0, 2 * rate)

    result = api.diagnose(changed(record(UNIT, State(), 10, 0), Kind.ULTRASOUND, splice))

    (verdict,) = [each for each in result.verdicts if each.model == "convnext"]
    assert verdict.label == "arc"
    assert verdict.during_s == pytest.approx((5, 7), abs=0.3)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("." * 30 + "aaaa" + "." * 30, "arc"),
        ("." * 30 + "aa" + "." * 30, "normal"),
        ("a.." * 20, "unknown"),
    ],
)
def test_a_fault_needs_most_of_a_second(pattern, expected):
    arc, normal = (Prediction("m", "1", label, 1) for label in ("arc", "normal"))
    tally = Tally("m", "1")

    tally.add(arc if letter == "a" else normal for letter in pattern)

    assert tally.diagnosis().label == expected


def test_diagnose_names_a_dead_sensor_and_goes_on_past_a_bad_file(coilwatch, tmp_path):
    dead = changed(record(UNIT, State(), 1, 0), Kind.ULTRASOUND, lambda samples, _: samples.fill(0))
    write_recording(dead, tmp_path / "bay3")

    done = coilwatch("diagnose", tmp_path / "absent.wav", tmp_path / "bay3", status=2)

    assert "absent.wav cannot be read" in done.stderr
    assert "ultrasound channel" in done.stdout
    assert "flat in 6 window(s)" in done.stdout


def test_normal_says_what_the_sensors_cannot_see():
    whole = record(UNIT, State(), 1, 0)
    flux = replace(whole, tracks={Kind.FLUX: whole.tracks[Kind.FLUX]})

    result = api.diagnose(flux, api.learn(flux))

    for verdict in result.verdicts:
        assert (verdict.label, "loose_bolts" in verdict.cannot_see) == ("normal", True)
    assert "without ultrasound" in result.cannot_see["arc"]


def test_a_fault_that_was_found_is_not_listed_as_one_that_cannot_be_seen():
    def slow(seed, **change):
        return recorded(plain_hum(seed, rate_hz=3_200, seconds=1, **change), rate_hz=3_200)

    baseline = api.learn(map(slow, range(4)))
    healthy, loose = (api.diagnose(slow(9, impacts=size), baseline, []) for size in (0, 1))

    assert loose.baseline.causes[0] == "loose_bolts"
    assert healthy.cannot_see.keys() - loose.cannot_see.keys() == {"loose_bolts"}


def test_each_reason_why_a_fault_cannot_be_seen_is_printed_once(coilwatch, tmp_path):
    files = [tmp_path / f"{seed}.wav" for seed in range(3)]
    for seed, file in enumerate(files):
        soundfile.write(file, hum(seed), 8000)
    flags, out = ("--signal", "vibration", "--line-hz", "50"), tmp_path / "baseline.json"
    coilwatch("learn", *files, *flags, "--out", out)

    said = coilwatch("diagnose", *files, *flags, "--baseline", out).stdout

    assert said.count("without ultrasound") == 1
    assert said.count("as above, the sensors cannot see") == 2
    assert "it cannot see" not in said


def test_learn_goes_on_past_a_bad_file(coilwatch, tmp_path):
    soundfile.write(path := tmp_path / "vibration.wav", hum(), 8000, "FLOAT")

    done = coilwatch("learn", tmp_path / "absent.wav", path, "--out", tmp_path / "b.json", status=2)

    assert "from 1 recording(s)" in done.stdout
    assert api.diagnose(path, tmp_path / "b.json", models=[]).anomalous is False


@pytest.mark.parametrize(("command", "victim"), [("evaluate", "list.csv"), ("diagnose", "my.html")])
def test_no_report_replaces_a_users_file(command, victim, coilwatch, tmp_path):
    for name in ("list.csv", "my.html"):
        (tmp_path / name).write_text("path,label,group\n")

    done = coilwatch(command, tmp_path / "list.csv", "--report", tmp_path / victim, status=2)

    assert "Name another file" in done.stderr
    assert (tmp_path / victim).read_text() == "path,label,group\n"


def test_a_signal_on_a_few_converter_steps_is_called_coarse_and_not_clipped():
    steps = 9.81 + 0.0766 * np.rint(100 * hum())

    result = api.diagnose(steps, rate=8000, signal="vibration", unit="m/s2")

    assert result.defects == ()
    assert "too coarse" in result.warnings[0]
    assert api.diagnose(hum(), rate=8000, signal="vibration").warnings == ()
