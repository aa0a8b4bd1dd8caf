"""Rebuilds the bundles that ship with Coilwatch: `python -m coilwatch_lab.build_shipped`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from coilwatch.models.bundle import SHIPPED
from coilwatch.schema.verdicts import NORMAL, TRANSIENT
from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ, shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import GAF_LABELS, LABELS
from coilwatch_lab.thresholds import set_thresholds
from coilwatch_lab.training.pipeline import train

UNITS = range(1_000_000, 1_002_000)
"""Far from the seeds that the demo, the tests and `coilwatch simulate` start with."""
THRESHOLD_UNITS = range(1_100_000, 1_103_000)
SHIPPED_LABELS = (*LABELS, TRANSIENT)
"""Not `de_energised`: it is only noise, so a model that knew it would give it to any noise."""
GAF = Settings("gaf", head="logistic", normal_odds=5.0)
CONVNEXT = Settings("convnext", steps=4_500, normal_odds=5.0)

_LIGHT, _USUAL, _RATED = (0.03, 0.2), (0.2, 0.9), (0.9, 1.05)
_TRYING_EVENT_SHARE = 0.6


def simulated_examples(
    units: Iterable[int],
    labels: Sequence[str] = SHIPPED_LABELS,
    severities: tuple[float, float] = (0.4, 1.0),
) -> list[Example]:
    """Return one window of each unit in each condition. Every other unit is on a 60 Hz grid."""
    return [
        example
        for unit in tqdm(units, "simulating", unit="unit", leave=False, disable=None)
        for example in _windows(unit, labels, severities=severities)
    ]


def healthy_examples(units: Iterable[int], *loads: tuple[float, float]) -> Iterator[Example]:
    """Yield each unit healthy in each range of load, more often than not during some event."""
    for unit in tqdm(units, "simulating health", unit="unit", leave=False, disable=None):
        for seed, span in enumerate(loads, 1):
            yield from _windows(unit, [NORMAL], seed, loads=span, event_share=_TRYING_EVENT_SHARE)


def _windows(unit: int, labels: Sequence[str], seed: int = 0, **draws: Any) -> Iterator[Example]:
    line_hz = LINE_FREQUENCIES_HZ[unit % 2]
    seconds = 1.01 * shortest_capture_s(line_hz)
    for one in corpus(
        [unit], labels, per_label=1, seconds=seconds, line_hz=line_hz, seed=seed, **draws
    ):
        name = f"{one.recording.name}-{seed}"
        yield Example(next(one.recording.windows()), one.label, one.group, name)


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
    """Train both default models on simulated units, and set their thresholds on healthy ones."""
    # A healthy unit is nearest to a fault at rated load with a rectifier, which is seldom drawn.
    examples = [*simulated_examples(UNITS), *healthy_examples(UNITS, _RATED)]
    data = f"simulator, units {UNITS.start} to {UNITS.stop - 1}"
    train(for_gaf(examples), GAF, out / "gaf", data)
    train(examples, CONVNEXT, out / "convnext", data)
    healthy = healthy_examples(THRESHOLD_UNITS, _LIGHT, _USUAL, _RATED)
    set_thresholds([out / "gaf", out / "convnext"], (example.window for example in healthy))


if __name__ == "__main__":
    main()
