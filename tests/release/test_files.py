"""The files that users made with the release's commands."""

import json
from collections import Counter
from pathlib import Path

import pytest

from coilwatch.files import ReadOptions, open_recording
from coilwatch.models.classifier import Classifier
from coilwatch_console.web.users import Users
from coilwatch_lab.examples import load_examples

STORED = Path(__file__).parent / "stored"
RECORDINGS = {name: STORED / "recordings" / name for name in ("healthy", "arc")}
VERDICTS = json.loads((STORED / "verdicts.json").read_text())


@pytest.mark.parametrize("architecture", VERDICTS)
@pytest.mark.parametrize("name", RECORDINGS)
def test_a_bundle_gives_the_verdicts_that_it_gave(architecture, name):
    windows = list(open_recording(RECORDINGS[name], ReadOptions()).windows())
    classifier = Classifier(STORED / "models" / architecture)
    (prediction,), (workings,) = classifier.classify(windows), classifier.examine(windows)

    before = VERDICTS[architecture][name]
    assert prediction.model == architecture
    assert prediction.version == VERDICTS[architecture]["version"]
    assert prediction.label == before["label"]
    assert prediction.probabilities == pytest.approx(before["probabilities"], abs=1e-3)
    assert workings.novelty == pytest.approx(before["novelty"], rel=0.01)


def test_diagnose_takes_the_baseline_file_and_the_bundles(coilwatch):
    stored = "--baseline", STORED / "baseline.json", "--model", STORED / "models"
    printed = coilwatch("diagnose", *RECORDINGS.values(), *stored, "--json").stdout
    healthy, arcing = map(json.loads, printed.splitlines())

    assert (healthy["anomalous"], arcing["anomalous"]) == (False, True)
    assert "arc" in arcing["baseline"]["causes"]
    assert {v["model"]: v["label"] for v in arcing["verdicts"]} == {"gaf": "arc", "convnext": "arc"}


def test_an_export_can_be_trained_on():
    examples = load_examples(STORED / "export" / "manifest.csv", ReadOptions())

    assert Counter((one.group, one.label) for one in examples) == {
        ("T2", "normal"): 3,
        ("T2", "loose_bolts"): 5,
    }


def test_a_user_signs_in():
    users = Users(STORED / "users.json")

    assert users.is_right("operator", "a fixture's password")
    assert not users.is_right("operator", "another password")
