"""A site's own relative models: from nothing, and from the shipped weights."""

import json
from dataclasses import replace

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.models.bundle import SHIPPED
from coilwatch.models.classifier import Classifier
from coilwatch.schema.reference_tables import COLUMNS, Row
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab import pretraining
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.pretraining.variation import is_visible
from coilwatch_lab.references import HealthyGroups
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.training.pipeline import train

TIMES = np.arange(8_000) / 8_000


def hums(units, labels=("normal", "normal", "loose_shield")):
    """Each unit has a hum and a layout of its own. A loose shield adds a line at 7f."""
    for unit in units:
        random = np.random.default_rng(unit)
        kind, axes = (Kind.SOUND, 1) if unit % 3 == 0 else (Kind.VIBRATION, 1 + unit % 2 * 2)
        lines = np.sin(2 * np.pi * 100 * np.outer(np.arange(1, 9), TIMES))
        hum = random.lognormal(0, 1, (axes, 8)) @ lines * 10.0 ** random.uniform(-2, 1)
        for number, label in enumerate(labels):
            added = (label == "loose_shield") * 0.3 * np.sin(2 * np.pi * 350 * TIMES)
            samples = hum + hum.std() * (added + random.normal(0, 0.03, hum.shape))
            track = Track.of(Source(kind, 8_000.0, (Channel(),) * axes), samples)
            for window in Recording("hum", 50.0, {kind: track}).windows():
                yield Example(window, label, f"unit{unit}", f"{unit}-{number}")


def scored(folder, examples):
    examples = list(examples)
    return evaluate(Classifier(folder), HealthyGroups(examples).referenced(examples))


@pytest.mark.parametrize("architecture", ["gaf", "convnext"])
def test_a_relative_model_carries_over_to_units_with_other_hums(architecture, tmp_path):
    head = "logistic" if architecture == "gaf" else None
    train(list(hums(range(10))), Settings(architecture, "relative", steps=40, head=head), tmp_path)

    scores = scored(tmp_path, hums(range(20, 26)))

    assert np.mean(scores.verdicts == scores.truth) > 0.9


def test_a_few_findings_teach_the_shipped_model_a_fault_and_it_forgets_none(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "REHEARSAL_UNITS", pretraining.REHEARSAL_UNITS[:16])
    settings = Settings("convnext", "relative", steps=160, from_shipped=True)
    site = list(hums(range(4)))

    model = train(site, settings, tmp_path)

    assert (model.line_hz, model.provenance.groups) == ((50,), 4)
    assert sum(model.provenance.windows.values()) == len(site)
    before, after = (scored(one, hums(range(20, 26))) for one in (SHIPPED / "convnext", tmp_path))
    assert before.accuracy < 0.7 < 0.9 < after.accuracy
    rig = [
        Example(window, one.label, one.group, one.recording.name)
        for one in corpus([5], ["normal", "arc", "short_lower"], seconds=0.52, event_share=0)
        for window in one.recording.windows()
    ]
    assert scored(tmp_path, rig).accuracy > 0.9


def test_a_rise_that_the_healthy_twin_shares_is_not_learnt_as_looseness():
    def raised(by_db, label):
        table = np.zeros((len(Row), len(COLUMNS[Kind.VIBRATION])), np.float16)
        table[Row.NOW, 1] = by_db
        return replace(next(hums([0])), label=label, reference={Kind.VIBRATION: table})

    loose = raised(9, "loose_winding")

    assert is_visible(loose, twin=raised(1, "normal"))
    assert not is_visible(loose, twin=raised(7, "normal"))


def test_a_group_with_no_healthy_recording_is_named(tmp_path):
    examples = [*hums(range(3)), *hums([7], ["loose_shield"])]

    with pytest.raises(BadInputError, match=r"7-0 has no reference.*'unit7'"):
        train(examples, Settings("convnext", "relative"), tmp_path)


def test_no_window_is_judged_against_its_own_recording():
    examples = list(hums([1], ["normal"]))
    other = [replace(one, recording="another") for one in examples]

    assert not any(one.reference for one in HealthyGroups(examples).referenced(examples))
    assert all(one.reference for one in HealthyGroups(other).referenced(examples))


def test_evaluate_gives_the_shipped_models_each_groups_reference(coilwatch, tmp_path):
    labels = "--labels", "normal,short_lower", "--per-label", 5
    coilwatch("simulate", "--out", tmp_path / "rig", "--units", 1, *labels)

    done = coilwatch("evaluate", tmp_path / "rig" / "manifest.csv", "--json")

    assert [json.loads(line)["accuracy"] >= 0.9 for line in done.stdout.splitlines()] == [True] * 2
