import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from coilwatch.files import ReadOptions, open_recording, read_manifest
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.state import CORPUS_LABELS, RUNNING_EVENTS

VIBRATION_ONLY = Layout(flux=False, ultrasound=False)


def vibration(recording):
    track = recording.tracks[Kind.VIBRATION]
    return track.read(0, track.length)


def test_every_unit_has_every_label_equally_often():
    counts = Counter((example.group, example.label) for example in corpus(range(2), per_label=2))
    assert counts == {(f"unit-00{n}", label): 2 for n in range(2) for label in CORPUS_LABELS}


def test_a_recording_does_not_depend_on_the_rest_of_the_corpus():
    *_, among_others = corpus(range(3), ["normal", "arc"], per_label=1)
    (alone,) = corpus([2], ["arc"], per_label=1)
    (reseeded,) = corpus([2], ["arc"], per_label=1, seed=1)
    assert np.array_equal(vibration(alone.recording), vibration(among_others.recording))
    assert reseeded.state != alone.state


@pytest.mark.parametrize("label", ["normal", "loose_winding"])
def test_events_and_loads_give_no_label_away(label):
    examples = corpus(
        [0], [label], per_label=150, severities=(0.2, 0.3), event_share=0.5, layout=VIBRATION_ONLY
    )
    states = [example.state for example in examples]
    events = Counter(state.event for state in states)
    assert set(events) == {None, *RUNNING_EVENTS}
    assert events[None] == pytest.approx(75, abs=20)
    assert np.mean([state.load for state in states]) == pytest.approx(0.6, abs=0.06)
    assert all(0.2 <= state.severity <= 0.3 for state in states)


def test_reserved_labels_hold_for_every_window_of_a_long_recording():
    for example in corpus(range(4), ["transient", "de_energised"], seconds=2):
        for window in example.recording.windows():
            top = window.signals[Kind.FLUX][0]
            spectrum = np.abs(np.fft.rfft(top)) / 1024
            if example.label == "transient":
                assert spectrum[16] > 0.1, "an inrush has a second harmonic"
            else:
                assert spectrum[8] < 0.02


def test_the_simulator_needs_none_of_the_lab_extra():
    code = "import sys, coilwatch_lab.simulator.corpus; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "coilwatch_lab.simulator.recorder" in loaded
    assert not {"torch", "sklearn", "onnx", "matplotlib"} & set(loaded)


def test_simulate_writes_the_corpus_as_it_is_in_memory(coilwatch, tmp_path):
    done = coilwatch("simulate", "--out", tmp_path, "--units", 2, "--per-label", 1, "--json")

    report = json.loads(done.stdout)
    assert report["labels"] == dict.fromkeys(CORPUS_LABELS, 2)
    entries = read_manifest(tmp_path / "manifest.csv")
    for entry, example in zip(entries, corpus(range(2), per_label=1), strict=True):
        assert (entry.label, entry.group) == (example.label, example.group)
        written = open_recording(entry.path, ReadOptions())
        assert written.capture().sources == example.recording.capture().sources
        assert np.array_equal(vibration(written), vibration(example.recording))


def test_simulate_follows_its_options(coilwatch, tmp_path):
    options = "--units 1 --seed 1 --labels arc,normal --per-label 1 --severity 0.5 --seconds 0.5"
    options += " --event-share 0 --line-hz 60 --accelerometers triaxial --no-flux --no-ultrasound"
    coilwatch("simulate", "--out", tmp_path / "new" / "corpus", *options.split())

    arc, normal = read_manifest(tmp_path / "new" / "corpus" / "manifest.csv")
    (expected,) = corpus(
        [100_000],
        ["arc"],
        per_label=1,
        severities=(0.5, 0.5),
        event_share=0,
        seconds=0.5,
        line_hz=60,
        layout=Layout("triaxial"),
    )
    written = open_recording(arc.path, ReadOptions())
    assert (normal.label, written.line_hz, list(written.tracks)) == ("normal", 60, [Kind.VIBRATION])
    assert np.array_equal(vibration(written), vibration(expected.recording))


def test_simulate_leaves_a_users_files_alone(coilwatch, tmp_path):
    mine = tmp_path / "manifest.csv"
    mine.write_text("mine")

    assert "is not empty" in coilwatch("simulate", "--out", tmp_path, status=2).stderr
    assert "cannot be written" in coilwatch("simulate", "--out", mine / "below", status=2).stderr
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--labels normal,rust", "no label 'rust'"),
        ("--microphone", "Add --family modal"),
        ("--family modal --rate 100", "from 3200 to 48000"),
        ("--severity high", "no number or range"),
        ("--severity 1,0.5", "the lower first"),
        ("--event-share 2", "from 0 to 1"),
        ("--seconds nan", "cannot last nan s"),
        ("--per-label 1000000000000", "MB are free"),
    ],
)
def test_simulate_refuses_bad_options_before_it_writes(coilwatch, tmp_path, options, message):
    done = coilwatch("simulate", "--out", tmp_path / "corpus", *options.split(), status=2)
    assert message in done.stderr
    assert not (tmp_path / "corpus").exists()
