"""Both default models on real recordings, from a group that they never saw."""

import pytest

from coilwatch.files import ReadOptions, Signal
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch_lab.crossvalidation import group_splits
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import load_examples
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train

SETS = [("bearing-vibration", "vibration"), ("discharge-ultrasound", "ultrasound")]


def load(recordings, name, signal):
    options = ReadOptions((Signal.parse(signal),), line_hz=60.0)
    return load_examples(recordings / name / "manifest.csv", options, windows_per_recording=15)


@pytest.mark.parametrize("architecture", ["gaf", "convnext"])
@pytest.mark.parametrize(("name", "signal"), SETS)
def test_a_new_group_is_recognised(recordings, name, signal, architecture, tmp_path):
    training, test = group_splits(load(recordings, name, signal))[-1]

    train(training, Settings(architecture, steps=60), tmp_path)

    scores = evaluate(Classifier(tmp_path), test)
    assert scores.accuracy >= 0.96
    assert scores.unknown_share <= 0.05


@pytest.mark.parametrize(("name", "signal"), [*SETS, ("hum-and-rain", "vibration")])
def test_the_shipped_models_give_other_machines_no_class(recordings, name, signal):
    windows = [example.window for example in load(recordings, name, signal)]

    for folder in find_bundles(None).values():
        labels = [prediction.label for prediction in Classifier(folder).classify(windows)]
        assert sum(label in ("unknown", "not_applicable") for label in labels) >= 0.99 * len(labels)
