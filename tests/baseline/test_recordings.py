import json
from dataclasses import replace

import numpy as np
import pytest

from coilwatch.baseline.recordings import compare, learn
from coilwatch.errors import BadInputError
from coilwatch.files import write_recording
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Channel, Kind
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


@pytest.mark.parametrize("start_s", [0.3, 4.0, 4.5, 7.9])
def test_two_seconds_of_a_strong_fault_in_ten_are_found(baseline, start_s):
    parts = (State(), start_s), (State("short_lower"), 2), (State(), max(8 - start_s, 0.2))

    assert compare(joined(*parts), baseline).label == "abnormal_change"


def test_less_than_a_second_is_not(baseline):
    recording = joined((State(), 3), (State("short_lower"), 0.8), (State(), 3))

    assert compare(recording, baseline).label == "normal"


@pytest.mark.parametrize(
    ("unit", "complaint"),
    [
        (make_unit(100, 50.0, LEAN), "check --line-hz"),
        (make_unit(100, 60.0, Layout("triaxial")), "the vibration channels are"),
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


@pytest.mark.parametrize("seed", [101, 105, 108])
def test_a_known_load_far_beyond_the_only_one_learnt_is_no_change(seed):
    unit = make_unit(seed, 60.0, LEAN)
    baseline = learn([record(unit, State(load=0.4), 1, 0)])

    assert compare(record(unit, State(load=1.0), 1, 0), baseline).label == "normal"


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


def changed(recording, kind, rows, channels=None):
    """Return the recording with one kind's samples, and perhaps its channels, replaced."""
    track = recording.tracks[kind]
    source = replace(track.source, channels=channels or track.source.channels)
    new = Track.of(source, rows(track.read(0, track.length).copy()))
    return replace(recording, tracks={**recording.tracks, kind: new})


@pytest.mark.parametrize(
    ("label", "found"), [("normal", "normal"), ("short_lower", "abnormal_change")]
)
def test_channels_are_found_by_their_place_in_any_order(baseline, label, found):
    channels = tuple(Channel(name, "mT") for name in ("lower", "mid", "upper"))
    recording = changed(record(UNIT, State(label), 1, 5), Kind.FLUX, np.flipud, channels)

    assert compare(recording, baseline).label == found


@pytest.mark.parametrize(
    ("label", "found"), [("normal", "normal"), ("short_lower", "abnormal_change")]
)
def test_a_dead_flux_channel_does_not_blind_the_others(baseline, label, found):
    recording = changed(record(UNIT, State(label), 1, 5), Kind.FLUX, lambda x: x * [[0], [1], [1]])
    only_flux = replace(recording, tracks={Kind.FLUX: recording.tracks[Kind.FLUX]})

    assert compare(only_flux, baseline).label == found


def test_a_discharge_that_clips_is_found():
    unit = make_unit(100, 60.0, Layout(flux=False))
    arcing = record(unit, State("arc"), 0.5, 1)
    clipped = changed(arcing, Kind.ULTRASOUND, lambda x: np.clip(x, -0.05, 0.05))
    assert next(clipped.windows()).defects == {Kind.ULTRASOUND: "clipped"}

    assert compare(clipped, learn([record(unit, State(), 0.6, 0)])).causes[0] == "arc"


def test_another_unit_is_converted_or_refused(baseline):
    def in_unit(unit, factor):
        (channel,) = UNIT.sources[1].channels
        channels = (replace(channel, unit=unit),)
        return changed(
            record(UNIT, State(), 0.5, 5), Kind.VIBRATION, lambda x: x * factor, channels
        )

    assert compare(in_unit("g", 1 / 9.81), baseline).label == "normal"
    with pytest.raises(BadInputError, match="has no unit, and what was learnt of it is in m/s²"):
        compare(in_unit("", 1), baseline)
    with pytest.raises(BadInputError, match="is in V, and what was learnt of it is in m/s²"):
        compare(in_unit("mV", 10), baseline)
