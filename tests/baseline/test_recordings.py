import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.baseline import real
from coilwatch.baseline.recordings import compare, learn
from coilwatch.errors import BadInputError
from coilwatch.files import write_recording
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

LEAN = Layout(ultrasound=False)
UNIT = make_unit(100, 60.0, LEAN)


@pytest.fixture(scope="module")
def baseline():
    return learn(record(UNIT, State(load=load), 1, 0) for load in (0.4, 0.6))


def joined(*parts):
    """Return one recording of several, each a state and its seconds."""
    pieces = [record(UNIT, state, seconds, 1) for state, seconds in parts]
    tracks = {
        kind: Track.of(
            track.source, np.hstack([p.tracks[kind].read(0, p.tracks[kind].length) for p in pieces])
        )
        for kind, track in pieces[0].tracks.items()
    }
    return replace(pieces[0], tracks=tracks)


def test_a_fault_that_begins_late_in_a_recording_is_found(baseline):
    found = compare(joined((State(), 8), (State("short_lower"), 4)), baseline)

    assert found.causes[0] == "short_lower"


def test_one_odd_second_is_not(baseline):
    recording = joined((State(), 3), (State("short_lower"), 1), (State(), 3))

    assert compare(recording, baseline).label == "normal"


@pytest.mark.parametrize(
    ("unit", "complaint"),
    [
        (make_unit(100, 50.0, LEAN), "check --line-hz"),
        (make_unit(100, 60.0, Layout("triaxial")), "has the vibration channels"),
    ],
)
def test_another_asset_is_refused(baseline, unit, complaint):
    other = record(unit, State(), 0.5, 0)

    with pytest.raises(BadInputError, match=complaint):
        compare(other, baseline)
    with pytest.raises(BadInputError, match=complaint):
        learn([record(UNIT, State(), 0.5, 0), other])


def test_a_kind_that_was_never_learnt_is_refused(baseline):
    whole = record(make_unit(100, 60.0), State(), 0.2, 0)
    sound = replace(whole, tracks={Kind.ULTRASOUND: whole.tracks[Kind.ULTRASOUND]})

    with pytest.raises(BadInputError, match="holds ultrasound, and the baseline knows flux"):
        compare(sound, baseline)


def test_one_window_is_too_little_to_learn_from():
    with pytest.raises(BadInputError, match="fewer than 3 windows"):
        learn([record(UNIT, State(), 0.2, 0)])


def test_learn_then_diagnose(coilwatch, tmp_path):
    states = {
        "past": State(load=0.4),
        "heavy": State(load=1.0),
        "short": State("short_middle"),
        "off": State(event="switching_off", event_age_s=9),
    }
    for name, state in states.items():
        write_recording(record(UNIT, state, 1, 0), tmp_path / name)
    past, *later = (tmp_path / name for name in states)
    out = tmp_path / "baseline.json"

    learnt = json.loads(coilwatch("learn", past, "--out", out, "--json").stdout)
    printed = coilwatch("diagnose", *later, "--baseline", out, "--json").stdout

    heavy, short, off = map(json.loads, printed.splitlines())
    assert learnt["sources"]["flux"]["windows"] == 7
    assert (heavy["anomalous"], short["anomalous"], off["anomalous"]) == (False, True, None)
    assert heavy["score"] < 1 < short["score"]
    assert short["baseline"]["causes"][0] == "short_middle"


def test_learn_does_not_write_over_a_recording(coilwatch, tmp_path):
    write_recording(record(UNIT, State(), 1, 0), tmp_path / "past")
    victim = tmp_path / "past" / "flux.wav"
    before = victim.read_bytes()

    refused = coilwatch("learn", tmp_path / "past", "--out", victim, status=2)

    assert "is no baseline" in refused.stderr
    assert victim.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "healthy_allowed"), [("discharge-ultrasound", 0.05), ("interturn-current", 0.2)]
)
def test_real_faults_are_flagged_from_healthy_recordings_alone(recordings, name, healthy_allowed):
    judged = real.leave_groups_out(recordings, name)

    assert np.mean([one.flagged for one in judged if not one.healthy]) >= 0.95
    assert np.mean([one.flagged for one in judged if one.healthy]) <= healthy_allowed
