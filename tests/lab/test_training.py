from dataclasses import replace

import numpy as np
import pytest
import torch

from coilwatch.errors import BadInputError
from coilwatch.features.network_inputs import View
from coilwatch.models.classifier import Classifier
from coilwatch.models.decision import weigh
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_lab import crossvalidation
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import HEADS, Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.wide.corpus import wide_corpus
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.training import checkpoints, loop, pipeline
from coilwatch_lab.training.calibration import fit_blend
from coilwatch_lab.training.pipeline import train
from coilwatch_lab.training.table import TrainingTable, tabulate

QUICK = Settings("convnext", steps=12, augment="none")


@pytest.mark.parametrize("architecture", ["gaf", "convnext"])
def test_a_model_names_what_it_learnt_and_nothing_else(architecture, tones, tone, tmp_path):
    manifest = train(tones(), Settings(architecture, steps=60), tmp_path)
    classifier = Classifier(tmp_path)

    scores = evaluate(classifier, tones(groups=[7, 8]))

    assert scores.verdicts.tolist() == scores.truth.tolist()
    assert np.mean(scores.by_network == scores.truth) > 0.7
    assert {one.label for one in classifier.classify(list(tone(1500).windows()))} == {"unknown"}
    searched = manifest.provenance.heads
    assert [head.head for head in searched] == (list(HEADS) if architecture == "gaf" else [])
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        [*manifest.graphs, "bundle.json"]
    )


@pytest.mark.parametrize("architecture", ["gaf", "convnext"])
def test_two_windows_a_class_are_enough(architecture, tones, tmp_path):
    settings = Settings(architecture, steps=12, augment="none", windows_per_class=2)

    manifest = train(tones(), settings, tmp_path)

    assert set(manifest.provenance.windows.values()) == {2}
    assert evaluate(Classifier(tmp_path), tones(groups=[7])).accuracy == 1


def test_an_interrupted_run_resumes_to_the_very_same_model(tones, tmp_path, monkeypatch):
    unbroken = train(tones(), QUICK, tmp_path / "unbroken")
    step, taken = loop._step, []

    def fail_once(*arguments):
        taken.append(1)
        if len(taken) == 6:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(checkpoints, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(loop, "_step", fail_once)
    with pytest.raises(KeyboardInterrupt):
        train(tones(), QUICK, tmp_path / "resumed")
    resumed = train(tones(), QUICK, tmp_path / "resumed")

    assert resumed == unbroken
    assert len(taken) == QUICK.steps + 1
    assert train(tones(), replace(QUICK, seed=1), tmp_path / "other").version != unbroken.version


def test_cross_validation_tests_each_window_once_and_keeps_its_folds(tones, tmp_path, monkeypatch):
    examples = tones(groups=[0, 1], labels=["normal", "loose"]) + tones([1], ["worn"])

    scores = crossvalidation.cross_validate(examples, QUICK, tmp_path)

    assert sorted(scores.recordings) == sorted(example.recording for example in examples)
    assert set(zip(scores.folds, scores.groups, strict=True)) == {(0, "unit0"), (1, "unit1")}
    assert {score.label: score.recall for score in scores.classes} == {
        "normal": 1,
        "loose": 1,
        "worn": 0,
    }
    monkeypatch.setattr(pipeline, "train", None)
    again = crossvalidation.cross_validate(examples, QUICK, tmp_path)
    np.testing.assert_array_equal(again.probabilities, scores.probabilities)


def test_one_architecture_does_not_overwrite_the_other(tones, tmp_path):
    train(tones(), QUICK, tmp_path)

    with pytest.raises(BadInputError, match="holds a convnext model"):
        train(tones(), Settings("gaf"), tmp_path)


def rates_of(schedule, examples, folder, monkeypatch):
    """The learning rate at each step, where the validation loss never moves."""
    rates = []

    def step(network, optimiser, batch):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        return 1.0, 0.0

    monkeypatch.setattr(loop, "_step", step)
    monkeypatch.setattr(loop, "_validate", lambda *_: (1.0, 0.0))
    table = tabulate(examples, View.WAVEFORM)
    loop.train_network(torch.nn.Linear(1, 1), table, table.real, table.real, schedule, folder / "a")
    return rates


def test_the_papers_schedule_warms_up_and_halves_on_a_plateau(tones, tmp_path, monkeypatch):
    schedule = loop.Schedule(500, 32, 50, 5e-4, 0.01, plateau=True, shift=False, seed=0)

    rates = rates_of(schedule, tones(), tmp_path, monkeypatch)

    assert [rates[step] for step in (24, 89, 90)] == pytest.approx([2.5e-4, 5e-4, 2.5e-4])


def test_the_default_schedule_warms_up_and_follows_a_cosine(tones, tmp_path, monkeypatch):
    schedule = loop.Schedule(100, 32, 5, 3e-3, 0.01, plateau=False, shift=False, seed=0)

    rates = rates_of(schedule, tones(), tmp_path, monkeypatch)

    steps = np.arange(100)
    shape = np.minimum((steps + 1) / 10, 1) * (1 + np.cos(np.pi * steps / 100)) / 2
    assert rates == pytest.approx(3e-3 * shape)


def test_a_change_of_code_trains_again(tones, tmp_path, monkeypatch):
    first = pipeline.train_once(tones(), QUICK, tmp_path)
    monkeypatch.setattr(pipeline, "training_code_key", lambda: "edited")

    again = pipeline.train_once(tones(), QUICK, tmp_path)

    assert again.provenance.fingerprint != first.provenance.fingerprint


@pytest.mark.parametrize("architecture", ["gaf", "convnext"])
def test_sound_and_current_can_be_trained_on(architecture, tmp_path):
    sensors = SensorSet("microphone", 8_000, current=True)
    examples = [
        Example(next(one.recording.windows()), one.label, one.group, one.recording.name)
        for one in wide_corpus(range(3), ["normal", "loose_bolts"], sensors=sensors)
    ]
    settings = Settings(architecture, steps=8, augment="none", head="logistic", name="bay-3")

    manifest = train(examples, settings, tmp_path)

    assert manifest.kinds == (Kind.SOUND, Kind.CURRENT)
    assert Classifier(tmp_path).name == "bay-3"
    assert evaluate(Classifier(tmp_path), examples).windows == len(examples)


def flux_examples(relisted):
    """Flux alone. `relisted` gives the channels and the samples of every other recording."""
    examples = []
    for number, one in enumerate(corpus(range(2), ["normal", "short_lower"], per_label=2)):
        track = one.recording.tracks[Kind.FLUX]
        listed = track.source.channels, track.read(0, track.length)
        channels, samples = relisted(*listed) if number % 2 else listed
        tracks = {Kind.FLUX: Track.of(replace(track.source, channels=channels), samples)}
        window = next(replace(one.recording, tracks=tracks).windows())
        examples.append(Example(window, one.label, one.group, one.recording.name))
    return examples


def test_the_order_in_which_channels_are_listed_does_not_change_the_model(tmp_path):
    plain = train(flux_examples(lambda *listed: listed), QUICK, tmp_path / "plain")

    mixed = train(flux_examples(lambda c, s: (c[::-1], s[::-1])), QUICK, tmp_path / "mixed")

    assert mixed.version == plain.version
    assert [place for place, _ in mixed.inputs[Kind.FLUX].places] == ["top", "middle", "bottom"]


def test_channels_at_other_places_are_refused(tmp_path):
    def by_phase(channels, samples):
        return tuple(replace(c, position=p) for c, p in zip(channels, "ABC", strict=True)), samples

    with pytest.raises(
        BadInputError, match="has flux at a, b, c, and most recordings have it at top"
    ):
        train(flux_examples(by_phase), QUICK, tmp_path)


def blend_of(scores, truth, labels):
    rows = np.arange(len(truth))
    table = TrainingTable(labels, {}, {}, {}, {}, truth, rows, rows, rows >= 0, rows < 0)
    return fit_blend(table, (Kind.FLUX,), rows, [scores], [], Settings("convnext", "paper"))


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=4000)
    honest = 2 * (2 * np.eye(2)[truth] + random.normal(size=(4000, 2)))

    blend = blend_of(5 * honest, truth, ("normal", "arc"))

    assert blend.network[0] == pytest.approx(1 / 5, rel=0.15)
    assert blend.blind == ()


def test_a_fault_that_leaves_no_mark_counts_as_normal():
    labels, truth = ("normal", "arc", "short"), np.arange(300) % 3
    scores = 6 * np.array([[1, 0, 1], [0, 1, 0], [1, 0, 1]])[truth]
    scores = scores + np.random.default_rng(0).normal(size=scores.shape)

    blend = blend_of(scores, truth, labels)

    assert blend.blind == ("short",)
    probabilities = weigh(blend, labels, [scores], [np.ones_like(scores)])
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 0] * 100
