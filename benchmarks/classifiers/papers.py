"""`python -m benchmarks.classifiers.papers`: the published networks, to the end of their schedules.

Each learns its own paper's classes on a few units of the simulated rig, and is tested on others.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import click
import numpy as np

from benchmarks.peers import training
from benchmarks.peers.methods import OURS
from benchmarks.peers.networks import BODIES
from benchmarks.peers.sets import Fold
from coilwatch.features.model_features import Floats, rms
from coilwatch.models.classifier import Classifier
from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ, shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import CONVNEXT_LABELS, GAF_LABELS
from coilwatch_lab.training.loop import PAPER_EPOCHS
from coilwatch_lab.training.pipeline import train_once

_FIRST_UNIT = 2_000_000
_TEST_UNITS = range(3_000_000, 3_000_200)
_TASKS = {
    "gaf": (GAF_LABELS, (Kind.VIBRATION,)),
    "convnext": (CONVNEXT_LABELS, (Kind.FLUX, Kind.VIBRATION, Kind.ULTRASOUND)),
}
_METHODS = (*OURS, *BODIES)


def rig_examples(units: range, labels: Sequence[str], kinds: Sequence[Kind]) -> list[Example]:
    """Return one window of each unit with each fault in full. Every other unit is on 60 Hz."""
    examples = []
    for unit in units:
        line_hz = LINE_FREQUENCIES_HZ[unit % 2]
        seconds = 1.01 * shortest_capture_s(line_hz)
        for one in corpus(
            [unit], labels, per_label=1, severities=(1, 1), seconds=seconds, line_hz=line_hz
        ):
            recording = replace(one.recording, tracks={k: one.recording.tracks[k] for k in kinds})
            examples.append(
                Example(next(recording.windows()), one.label, one.group, recording.name)
            )
    return examples


def as_one_source(learnt: Sequence[Example], test: Sequence[Example]) -> Fold:
    """Stack the sources as channels for a peer, each over its median level in training."""

    def signals(examples: Sequence[Example], kind: Kind) -> Floats:
        return np.stack([one.window.signals[kind] for one in examples], dtype=np.float32)

    levels = {kind: np.median(rms(signals(learnt, kind))) for kind in learnt[0].window.signals}
    stacks = [
        np.concatenate([signals(some, kind) / level for kind, level in levels.items()], axis=1)
        for some in (learnt, test)
    ]
    return Fold(Kind.FLUX, stacks[0], np.array([one.label for one in learnt]), stacks[1])


@click.command(context_settings={"show_default": True})
@click.option("--units", type=click.IntRange(5, 10_000), default=200, help="To train on.")
@click.option("--method", "chosen", type=click.Choice(_METHODS), multiple=True, default=_METHODS)
@click.option("--cache", type=click.Path(path_type=Path), default="runs")
def main(units: int, chosen: tuple[str, ...], cache: Path) -> None:
    """Score both presets of both networks, and four peers. Run it again to resume."""
    click.echo(f"| Method | Steps | Accuracy | Network | Indicators |\n{'|---' * 5}|")
    for method in chosen:
        architecture, preset = OURS.get(method, ("convnext", "paper"))
        learnt, test = _task(architecture, units)
        if method in OURS:
            model = train_once(
                learnt, Settings(architecture, preset), cache / "rig" / method, "simulator"
            )
            scores = evaluate(Classifier(cache / "rig" / method), test)
            steps = model.provenance.curve[-1].step
            parts = [scores.likeliest, scores.by_network, scores.by_indicators]
            shares = [np.mean(named == scores.truth) for named in parts]
        else:
            steps = PAPER_EPOCHS * math.ceil(len(learnt) / training.BATCH)
            named = training.classify(as_one_source(learnt, test), method, steps)
            shares = [np.mean(named == [one.label for one in test])]
        click.echo(f"| {method} | {steps} | {' | '.join(f'{share:.3f}' for share in shares)} |")


@lru_cache
def _task(architecture: str, units: int) -> tuple[list[Example], list[Example]]:
    task = _TASKS[architecture]
    learnt = rig_examples(range(_FIRST_UNIT, _FIRST_UNIT + units), *task)
    return learnt, rig_examples(_TEST_UNITS, *task)


if __name__ == "__main__":
    main()
