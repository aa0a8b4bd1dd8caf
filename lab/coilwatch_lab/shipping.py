"""Rebuilds the bundles that ship with Coilwatch: `python -m coilwatch_lab.shipping`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click
from tqdm import tqdm

from coilwatch.models.bundle import SHIPPED
from coilwatch.predictions import NORMAL, TRANSIENT
from coilwatch.recipe import LINE_FREQUENCIES_HZ, shortest_capture_s
from coilwatch.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import GAF_LABELS, LABELS
from coilwatch_lab.training.pipeline import train

UNITS = range(1_000_000, 1_001_000)
"""Far from the seeds that the demo, the tests and `coilwatch simulate` start with."""
SHIPPED_LABELS = (*LABELS, TRANSIENT)
"""Not `de_energised`: it is only noise, so a model that knew it would give it to any noise."""
GAF = Settings("gaf", head="logistic", normal_odds=5.0)
CONVNEXT = Settings("convnext", normal_odds=5.0)


def simulated_examples(
    units: Iterable[int],
    labels: Sequence[str] = SHIPPED_LABELS,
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


def for_gaf(examples: Iterable[Example]) -> list[Example]:
    """Keep the vibration, and call `normal` whatever has none of the GAF paper's three faults.

    A model that had never felt a short or an arc would name the nearest fault that it knew.
    """
    return [
        replace(
            one,
            window=replace(
                one.window, signals={Kind.VIBRATION: one.window.signals[Kind.VIBRATION]}
            ),
            label=one.label if one.label in (*GAF_LABELS, TRANSIENT) else NORMAL,
        )
        for one in examples
    ]


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default=SHIPPED)
def main(out: Path) -> None:
    """Train both default models on simulated transformers."""
    examples = simulated_examples(UNITS)
    data = f"simulator, units {UNITS.start} to {UNITS.stop - 1}"
    train(for_gaf(examples), GAF, out / "gaf", data)
    train(examples, CONVNEXT, out / "convnext", data)


if __name__ == "__main__":
    main()
