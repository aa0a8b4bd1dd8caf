"""Both default models on real recordings, from a group that they never saw."""

from dataclasses import replace

import numpy as np
import pytest

from coilwatch.files import ReadOptions, Signal
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch_lab.crossvalidation import group_splits
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import load_examples
from coilwatch_lab.presets import Settings
from coilwatch_lab.references import HealthyGroups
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
def test_with_no_reference_the_shipped_models_name_only_discharges(recordings, name, signal):
    examples = load(recordings, name, signal)

    for folder in find_bundles(None).values():
        said = Classifier(folder).classify([example.window for example in examples])
        for example, prediction in zip(examples, said, strict=True):
            is_discharge = signal == "ultrasound" and example.label != "normal"
            assert prediction.awaits_reference or (is_discharge and prediction.label == "arc")


def test_the_shipped_models_name_real_discharges_by_other_groups_healthy_ones(recordings):
    training, test = group_splits(load(recordings, *SETS[1]))[-1]
    as_one_unit = HealthyGroups(replace(one, group=test[0].group) for one in training)
    examples = [replace(one, label="arc") if one.label != "normal" else one for one in test]

    for folder in find_bundles(None).values():
        scores = evaluate(Classifier(folder), as_one_unit.referenced(examples))
        assert np.mean(scores.verdicts == scores.truth) >= 0.9
        assert scores.wrong_fault_share == 0
