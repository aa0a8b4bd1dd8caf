"""Rebuilds the bundles that ship with Coilwatch: `python -m coilwatch_lab.shipping`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click
from tqdm import tqdm

from coilwatch.models.bundle import SHIPPED
from coilwatch.recipe import LINE_FREQUENCIES_HZ, shortest_capture_s
from coilwatch.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import CORPUS_LABELS
from coilwatch_lab.training.pipeline import train

UNITS = range(1_000_000, 1_000_600)
"""Far from the seeds that the demo, the tests and `coilwatch simulate` start with."""
GAF = Settings("gaf", steps=1000, least_confidence=0.9)
CONVNEXT = Settings("convnext", steps=1200, least_confidence=0.9)


def simulated_examples(
    units: Iterable[int],
    labels: Sequence[str] = CORPUS_LABELS,
    severities: tuple[float, float] = (0.4, 1.0),
) -> list[Example]:
    """Return one window of each unit in each condition. Every other unit is on a 60 Hz grid."""
    examples = []
    for unit in tqdm(units, "simulating", unit="unit", leave=False, disable=None):
        line_hz = LINE_FREQUENCIES_HZ[unit % 2]
        seconds = 1.01 * shortest_capture_s(line_hz)
        for one in corpus(
            [unit], labels, per_label=1, severities=severities, seconds=seconds, line_hz=line_hz
        ):
            window = next(one.recording.windows())
            examples.append(Example(window, one.label, one.group, one.recording.name))
    return examples


def keep_only(examples: Iterable[Example], kind: Kind) -> list[Example]:
    return [
        replace(one, window=replace(one.window, signals={kind: one.window.signals[kind]}))
        for one in examples
    ]


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default=SHIPPED)
def main(out: Path) -> None:
    """Train both default models on simulated transformers."""
    examples = simulated_examples(UNITS)
    data = f"simulator, units {UNITS.start} to {UNITS.stop - 1}"
    train(keep_only(examples, Kind.VIBRATION), GAF, out / "gaf", data)
    train(examples, CONVNEXT, out / "convnext", data)


if __name__ == "__main__":
    main()
