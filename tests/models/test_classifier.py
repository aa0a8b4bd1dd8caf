"""The shipped models, on simulated units that they never saw."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from coilwatch.baseline.recordings import learn
from coilwatch.baseline.reference import reference_of
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure
from coilwatch.models.bundle import SHIPPED
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import Tally, diagnose
from coilwatch.schema.verdicts import Prediction, is_fault
from coilwatch.signals.quality import Defect
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.simulator.layout import DEFAULT_LAYOUT, Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import EVENTS, LABELS, State
from coilwatch_lab.simulator.unit import make_unit
from coilwatch_lab.simulator.wide.disturbances import ImpactTrain, Ring
from coilwatch_lab.simulator.wide.operation import START_S
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import HUM_SENSORS, SensorSet
from coilwatch_lab.simulator.wide.unit import make_wide_unit
from tests.transformers import healthy_baseline

RING = Ring((900.0, 1_250.0), 0.002)


@pytest.fixture(scope="module")
def gaf():
    return Classifier(SHIPPED / "gaf")


@pytest.fixture(scope="module")
def convnext():
    return Classifier(SHIPPED / "convnext")


@cache
def baseline_of(unit, line_hz, layout):
    return healthy_baseline(make_unit(unit, line_hz, layout)).watch


def windows_of(label="normal", unit=0, line_hz=50.0, layout=DEFAULT_LAYOUT, seconds=0.2, **state):
    transformer = make_unit(unit, line_hz, layout)
    return list(record(transformer, State(label, **state), seconds, seed=1).windows())


def references_of(windows, unit=0, line_hz=50.0, layout=DEFAULT_LAYOUT):
    return [
        reference_of(baseline_of(unit, line_hz, layout), w.capture, measure(w)) for w in windows
    ]


def without(window, *kinds):
    signals = {kind: signal for kind, signal in window.signals.items() if kind not in kinds}
    return replace(window, signals=signals, defects=dict.fromkeys(kinds, Defect.FLAT))


@pytest.mark.parametrize("label", [label for label in LABELS if label != "overload"])
def test_each_condition_is_named_against_the_units_reference(gaf, convnext, label):
    units = [(unit, (50.0, 60.0)[unit % 2]) for unit in range(6)]
    windows = [window for unit in units for window in windows_of(label, *unit, load=0.85)]
    references = [references_of([w], *unit)[0] for w, unit in zip(windows, units, strict=True)]

    for model in (gaf, convnext):
        named = [prediction.label for prediction in model.classify(windows, references)]
        assert named.count(label) >= 4
        assert set(filter(is_fault, named)) <= {label}


@pytest.mark.parametrize("label", LABELS)
def test_with_no_reference_only_an_arc_is_named(gaf, convnext, label):
    windows = [window for unit in range(3) for window in windows_of(label, unit)]

    said = {(p.label, p.awaits_reference) for m in (gaf, convnext) for p in m.classify(windows)}

    assert said == {("arc", False) if label == "arc" else ("unknown", True)}


def test_an_arc_that_the_baseline_learnt_is_still_named(gaf, convnext):
    arcing = record(make_unit(0), State("arc"), 2, 5)

    verdicts = diagnose(windows_of("arc", seconds=0.6), [gaf, convnext], learn([arcing]).watch)

    assert [verdict.label for verdict in verdicts] == ["arc", "arc"]


@pytest.mark.parametrize("event", EVENTS)
def test_what_healthy_units_go_through_is_no_fault(gaf, convnext, event):
    for unit in range(3):
        windows = windows_of(unit=unit, seconds=0.6, event=event)

        verdicts = diagnose(windows, [gaf, convnext], baseline_of(unit, 50.0, DEFAULT_LAYOUT))

        assert not any(is_fault(found.label) for found in verdicts)


@pytest.mark.parametrize("sensors", HUM_SENSORS)
@pytest.mark.parametrize("rate_hz", [3_200, 16_000])
def test_any_layout_of_a_family_never_learnt_is_judged(gaf, convnext, sensors, rate_hz):
    unit = make_wide_unit(1, "multipath", SensorSet(sensors, rate_hz))
    times_s = START_S + np.arange(12) * 29 * 3600.0
    baseline = learn(observe(unit, unit.duty.at(time_s)).recording for time_s in times_s)
    kinds, later = (Kind.VIBRATION, Kind.SOUND), unit.duty.at(times_s[-1] + 9e5)
    knocks = ImpactTrain(dict.fromkeys(kinds, 6), dict.fromkeys(kinds, RING), 1, 0.1, 0.01)

    for operation, label in (
        (later, "normal"),
        (replace(later, disturbances=(knocks,)), "loose_bolts"),
    ):
        windows = observe(unit, operation, seconds=0.9).recording.windows()
        verdicts = diagnose(windows, [gaf, convnext], baseline.watch)
        assert [verdict.label for verdict in verdicts] == [label] * 2


@pytest.mark.parametrize("gain", [2, 3])
def test_a_sensor_of_higher_gain_is_not_taken_for_looseness(gaf, convnext, gain):
    times = np.arange(4_000) / 8_000
    lines = np.sin(2 * np.pi * 100 * np.outer(np.arange(1, 25), times))
    for seed in range(8):
        random = np.random.default_rng(seed)
        sizes = random.lognormal(0, 0.5, 24) / np.arange(1, 25) ** 1.4
        hums = sizes * random.lognormal(0, 0.05, (9, 24)) @ lines
        hums += random.normal(0, 0.01, hums.shape)
        hums[-1] *= gain
        source = Source(Kind.SOUND, 8_000.0, (Channel(),))
        *past, louder = (
            Recording("hum", 50.0, {source.kind: Track.of(source, hum[None])}) for hum in hums
        )

        verdicts = diagnose(louder.windows(), [gaf, convnext], learn(past).watch)

        assert not any(is_fault(verdict.label) for verdict in verdicts)


@pytest.mark.parametrize("level", [1e-3, 0.02, 1.0, 100.0])
@pytest.mark.parametrize("source", make_unit(0).sources, ids=lambda source: source.kind)
def test_noise_in_a_sensors_place_is_no_fault(gaf, convnext, source, level):
    shape = len(source.channels), int(source.rate_hz / 2)
    track = Track.of(source, np.random.default_rng(0).normal(0, level, shape))
    windows = list(Recording("noise", 50.0, {source.kind: track}).windows())

    for references in ([], references_of(windows)):
        said = [p for model in (gaf, convnext) for p in model.classify(windows, references)]
        assert not any(is_fault(prediction.label) for prediction in said)


def test_a_batch_may_mix_layouts_defects_and_references(convnext):
    (whole,) = windows_of("short_lower")
    (triaxial,) = windows_of("short_lower", layout=Layout("triaxial"))
    current = Source(Kind.CURRENT, 1_000.0, (Channel(),))
    track = Track.of(current, np.sin(np.arange(210)[None] / 3))
    (foreign,) = Recording("current", 50.0, {Kind.CURRENT: track}).windows()
    batch = [whole, without(whole, Kind.VIBRATION), without(whole, *whole.signals), whole]
    references = [*references_of(batch[:3]), {}, {}]
    references += references_of([triaxial], layout=Layout("triaxial"))

    predictions = convnext.classify([*batch, foreign, triaxial], references)

    fault = "short_lower"
    labels = [fault, fault, "bad_data", "unknown", "not_applicable", fault]
    assert [one.label for one in predictions] == labels
    assert list(predictions[0].source_weights) == list(convnext.kinds)
    assert list(predictions[1].source_weights) == [Kind.FLUX, Kind.ULTRASOUND]
    assert sum(predictions[1].source_weights.values()) == pytest.approx(1)
    assert convnext.classify([]) == []


def test_a_value_that_is_not_finite_is_bad_data(gaf):
    (window,) = windows_of(layout=Layout(flux=False, ultrasound=False))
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
    references = references_of(windows[: len(LABELS)]) * 5

    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(lambda w, r: convnext.classify([w], [r])[0], windows, references))

    for one, other in zip(singly, convnext.classify(windows, references), strict=True):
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
def test_a_recording_gets_the_verdict_of_most_of_its_valid_windows(labels, expected):
    tally = Tally("gaf", "1")

    tally.add(Prediction("gaf", "1", label, 0) for label in labels)

    assert tally.diagnosis().label == expected
