"""`python -m benchmarks.classifiers.papers`: the published networks, to the end of their schedules.

Each learns its own paper's classes on a few units of the simulated rig, and is tested on others.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.peers import training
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
from coilwatch_lab.training.pipeline import train_once

_FIRST_UNIT = 2_000_000
_TEST_UNITS = range(3_000_000, 3_000_100)
_TASKS = {
    "gaf": (GAF_LABELS, (Kind.VIBRATION,)),
    "convnext": (CONVNEXT_LABELS, (Kind.FLUX, Kind.VIBRATION, Kind.ULTRASOUND)),
}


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
@click.option("--units", type=click.IntRange(5, 10_000), default=24, help="To train on.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs")
def main(units: int, cache: Path) -> None:
    """Score both presets of both networks, and four peers. Run it again to resume."""
    click.echo(
        f"| Task | Method | Steps | Accuracy | Network | Indicators | CPU s |\n{'|---' * 7}|"
    )
    for architecture, task in _TASKS.items():
        learnt = rig_examples(range(_FIRST_UNIT, _FIRST_UNIT + units), *task)
        test = rig_examples(_TEST_UNITS, *task)
        for preset in ("paper", "default"):
            out, start_s = cache / "rig" / f"{architecture}-{preset}-{units}", time.process_time()
            model = train_once(learnt, Settings(architecture, preset), out, "simulator")
            scores = evaluate(Classifier(out), test)
            parts = scores.likeliest, scores.by_network, scores.by_indicators
            cells = " | ".join(f"{np.mean(named == scores.truth):.3f}" for named in parts)
            steps, spent_s = model.provenance.curve[-1].step, time.process_time() - start_s
            click.echo(f"| {architecture} | {preset} | {steps} | {cells} | {spent_s:.0f} |")
    fold, truth = as_one_source(learnt, test), [one.label for one in test]
    for peer in BODIES:
        start_s = time.process_time()
        accuracy = np.mean(training.classify(fold, peer) == truth)
        cells = f"{training.STEPS} | {accuracy:.3f} | | | {time.process_time() - start_s:.0f}"
        click.echo(f"| convnext | {peer} | {cells} |")


if __name__ == "__main__":
    main()
