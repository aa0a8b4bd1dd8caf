"""Which windows get which label, and that the files give them back unchanged."""

import json
import time
from datetime import timedelta

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.files.formats.exported_windows import append_window
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, Evidence
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import utc
from coilwatch_console.export.dataset import Dataset
from coilwatch_console.export.labelling import Labels, Omission
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.console.room import AWKWARD_NAMES, FAULTY_STORY

DAY_NS = 86_400 * 10**9
START_NS = time.time_ns() - 100 * DAY_NS


def window_on(day, asset="T1", line_hz=50, **layout):
    recording = record(make_unit(1, line_hz, Layout(**layout)), State(), 0.2, day)
    return next(recording.windows(recording.capture(asset, START_NS + day * DAY_NS)))


def labels_after(*incidents):
    """Each incident is raised on day 20, and closed on day 25 unless its finding is `open`."""
    labels = Labels(timedelta(days=7))
    for condition, finding in incidents:
        meaning, closed = meaning_of(condition), finding != "open"
        alert = Alert(
            id="1",
            asset="T1",
            sequence=1,
            event="closed" if closed else "raised",
            time=utc(START_NS + 25 * DAY_NS),
            incident=condition,
            condition=condition,
            category=meaning.category,
            severity=meaning.severity,
            raised=utc(START_NS + 20 * DAY_NS),
            evidence=Evidence(summary="", windows=[window_on(20).id]),
            closed=closed,
            finding=finding if closed else None,
        )
        labels.add(alert)
    return labels


@pytest.mark.parametrize(
    ("incident", "suspect_days"),
    [
        (("arc", "loose_bolts"), [14, 24]),
        (("arc", None), [14, 24]),
        (("arc", "open"), [14, 24, 26]),
        (("arc", "Normal"), []),
        (("sensor_dead", "open"), []),
    ],
)
def test_healthy_windows_near_an_incident_are_left_out(incident, suspect_days):
    labels = labels_after(incident)

    for day in (12, 14, 24, 26):
        expected = Omission.SUSPECT if day in suspect_days else "normal"
        assert labels.label(window_on(day), "") == expected
    assert labels.label(window_on(24, "T2"), "") == "normal"


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ("loose_bolts", "open", "loose_bolts"),
        (None, "Loose_Bolts", "loose_bolts"),
        ("normal", "normal", "normal"),
        ("normal", "open", Omission.SUSPECT),
        ("normal", "arc", Omission.DISPUTED),
        ("unknown", "open", Omission.NO_FINDING),
    ],
)
def test_an_incidents_window_takes_the_finding_not_the_alarms_name(first, second, label):
    labels = labels_after(("arc", first), ("abnormal_change", second))

    assert labels.label(window_on(20), "arc") == label


def test_each_layout_that_needs_its_own_model_gets_its_own_manifest(tmp_path):
    dataset = Dataset(tmp_path, labels_after())
    dataset.add(window_on(1, "T3", accelerometers="triaxial"), "")
    for window in (window_on(1), window_on(1), window_on(2), window_on(1, "T2", line_hz=60)):
        dataset.add(window, "")

    written = {path.name: one.windows for path, one in dataset.finish().items()}

    assert written == {"manifest.csv": {"normal": 3}, "manifest-2.csv": {"normal": 1}}
    assert [entry.group for entry in read_manifest(tmp_path / "manifest.csv")] == ["T1", "T2"]


def test_closed_incidents_come_back_point_for_point_and_train_a_model(room, tmp_path, coilwatch):
    for unit, asset in enumerate(AWKWARD_NAMES):
        room.hears(asset, FAULTY_STORY[:-5], unit, hours_ago=24)
        room.hears(asset, FAULTY_STORY[-5:], unit)
        room.orders(asset, "close", incident=room.alarm(asset).incident, finding="=two/turns")
    labels, kept = Labels(timedelta(hours=1)), {}
    dataset = Dataset(tmp_path / "out", labels)
    for alert in (r.value for r in room.records if r.topic == topics.ALERTS):
        labels.add(Alert.from_bytes(alert))
    for evidence in (r.value for r in room.records if r.topic == topics.EVIDENCE):
        window, incident = protobuf.read_evidence_record(evidence)
        dataset.add(window, incident)
        kept[window.id] = window, "=two/turns" if incident else "normal"
    (manifest,) = dataset.finish()

    entries, count = read_manifest(manifest), 0
    for entry in entries:
        assert entry.path.parent.parent == tmp_path / "out" / "windows"
        originals = [
            w for w, label in kept.values() if (w.asset, label) == (entry.group, entry.label)
        ]
        for window, original in zip(open_recording(entry.path).windows(), originals, strict=True):
            assert window.capture.sources == original.capture.sources
            np.testing.assert_equal(dict(window.signals), dict(original.signals))
            count += 1
    assert count == len(kept) >= 3 * 7
    assert ",=" not in manifest.read_text()

    model = tmp_path / "model"
    coilwatch("train", manifest, "--arch", "convnext", "--steps", 5, "--out", model)
    scores = json.loads(coilwatch("evaluate", manifest, "--model", model, "--json").stdout)
    assert (scores["windows"], scores["accuracy"] > 0.9) == (count, True)
    faulty = next(entry.path for entry in entries if entry.label != "normal")
    verdict = json.loads(coilwatch("diagnose", faulty, "--model", model, "--json").stdout)
    assert verdict["windows"] == 5


def test_stored_windows_follow_signal_and_refuse_what_needs_samples(tmp_path):
    path = tmp_path / "a.windows"
    append_window(path, window_on(1))
    append_window(path, window_on(2))

    recording = open_recording(path, ReadOptions((Signal.parse("flux"),)))

    assert [(w.index, *w.signals) for w in recording.windows()] == [(0, "flux"), (1, "flux")]
    with pytest.raises(BadInputError, match="no raw samples"):
        recording.blocks(recording.capture())
    for options in (ReadOptions(line_hz=60), ReadOptions((Signal.parse("flux=1"),))):
        with pytest.raises(BadInputError, match=r"a\.windows"):
            open_recording(path, options)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b"windows 1", b"windows 2", 1), "does not start with"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\1", "cut short"),
        (lambda data: data[:20], "no window"),
        (lambda data: data.replace(b"v1:8-cycles", b"v9:8-cycles"), "recipe"),
        (lambda data: data + data[20:].replace(b"flux_top", b"flux_tip"), "other sensors"),
    ],
)
def test_a_damaged_file_of_windows_is_refused(tmp_path, damage, cause):
    path = tmp_path / "a.windows"
    append_window(path, window_on(1))
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(BadInputError, match=rf"a\.windows.*{cause}"):
        list(open_recording(path).windows())
