"""The shipped models, on simulated units that they never saw."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.models.bundle import SHIPPED, subsets
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import Tally, diagnose
from coilwatch.schema.verdicts import Prediction, is_fault
from coilwatch.signals.quality import Defect
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.layout import DEFAULT_LAYOUT, Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import EVENTS, LABELS, State
from coilwatch_lab.simulator.unit import make_unit


@pytest.fixture(scope="module")
def gaf():
    return Classifier(SHIPPED / "gaf")


@pytest.fixture(scope="module")
def convnext():
    return Classifier(SHIPPED / "convnext")


def windows_of(label="normal", unit=0, line_hz=50.0, layout=DEFAULT_LAYOUT, seconds=0.2, **state):
    transformer = make_unit(unit, line_hz, layout)
    return list(record(transformer, State(label, **state), seconds, seed=1).windows())


def without(window, *kinds):
    signals = {kind: signal for kind, signal in window.signals.items() if kind not in kinds}
    return replace(window, signals=signals, defects=dict.fromkeys(kinds, Defect.FLAT))


@pytest.mark.parametrize("line_hz", [50.0, 60.0])
@pytest.mark.parametrize("label", LABELS)
def test_each_condition_is_named_and_no_sensors_name_another_fault(gaf, convnext, label, line_hz):
    windows = [window for unit in range(5) for window in windows_of(label, unit, line_hz)]

    assert sum(prediction.label == label for prediction in convnext.classify(windows)) >= 4
    for kinds in subsets(tuple(Kind)):
        some = [without(window, *set(Kind) - set(kinds)) for window in windows]
        named = {one.label for model in (gaf, convnext) for one in model.classify(some)}
        assert set(filter(is_fault, named)) <= {label}, kinds


@pytest.mark.parametrize("event", EVENTS)
def test_what_healthy_units_go_through_is_no_fault(gaf, convnext, event):
    for unit in range(3):
        windows = windows_of(unit=unit, seconds=0.6, event=event)

        assert not any(is_fault(found.label) for found in diagnose(windows, [gaf, convnext]))


@pytest.mark.parametrize("level", [1e-3, 2e-3, 5e-3, 0.02, 1.0])
@pytest.mark.parametrize("source", DEFAULT_LAYOUT.sources(0), ids=lambda source: source.kind)
def test_noise_is_neither_healthy_nor_faulty(gaf, convnext, source, level):
    shape = len(source.channels), int(source.rate_hz / 2)
    track = Track.of(source, np.random.default_rng(0).normal(0, level, shape))
    windows = list(Recording("noise", 50.0, {source.kind: track}).windows())

    for prediction in convnext.classify(windows):
        assert (prediction.label, prediction.confidence) == ("unknown", 0)
        assert sum(prediction.probabilities.values()) == pytest.approx(1)
    assert {one.label for one in gaf.classify(windows)} <= {"unknown", "not_applicable"}


def test_a_batch_may_mix_layouts_and_defects(gaf, convnext):
    (whole,) = windows_of("short_lower")
    (triaxial,) = windows_of("short_lower", layout=Layout("triaxial"))
    (foreign,) = windows_of(layout=Layout("per_phase", flux=False, ultrasound=False))
    batch = [whole, triaxial, foreign, without(whole, Kind.VIBRATION), without(whole, *Kind)]

    predictions = convnext.classify(batch)

    fault = "short_lower"
    assert [one.label for one in predictions] == [fault, fault, "not_applicable", fault, "bad_data"]
    assert list(predictions[0].source_weights) == list(convnext.kinds)
    assert list(predictions[1].source_weights) == [Kind.FLUX, Kind.ULTRASOUND]
    assert sum(predictions[1].source_weights.values()) == pytest.approx(1)
    unjudged = [one.label for one in gaf.classify(batch[1:])]
    assert unjudged == ["not_applicable", "not_applicable", "bad_data", "bad_data"]
    assert gaf.classify([]) == []


def test_a_value_that_is_not_finite_is_bad_data(gaf):
    (window,) = windows_of()
    window.signals[Kind.VIBRATION][0, 9] = np.nan

    assert gaf.classify([window])[0].label == "bad_data"


def test_a_window_cut_another_way_is_refused(gaf):
    (window,) = windows_of()

    with pytest.raises(BadInputError, match="recipe 'v0'"):
        gaf.classify([replace(window, recipe="v0")])
    with pytest.raises(BadInputError, match="2048 points"):
        gaf.classify([replace(window, signals={Kind.VIBRATION: np.ones((1, 100), np.float32)})])


def test_threads_and_batches_do_not_change_a_prediction(convnext):
    windows = [window for label in LABELS for window in windows_of(label)] * 5

    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(lambda window: convnext.classify([window])[0], windows))

    for one, other in zip(singly, convnext.classify(windows), strict=True):
        assert one.label == other.label
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)


def test_serving_imports_nothing_of_the_lab_and_turns_telemetry_off_first():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
class Spy:
    def find_spec(self, name, *rest):
        assert name not in ("torch", "sklearn", "onnx"), name
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Spy())
from coilwatch.models import bundle, classifier
classifier.Classifier(bundle.SHIPPED / "gaf")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["arc", "arc", "normal"], "arc"),
        (["arc", "normal"], "unknown"),
        (["arc", "unknown", "unknown"], "unknown"),
        (["arc", "bad_data", "bad_data"], "arc"),
        (["bad_data"], "bad_data"),
    ],
)
def test_a_recording_gets_the_verdict_of_most_of_its_sound_windows(labels, expected):
    tally = Tally("gaf", "1")

    tally.add(Prediction("gaf", "1", label, 0) for label in labels)

    assert tally.diagnosis().label == expected
