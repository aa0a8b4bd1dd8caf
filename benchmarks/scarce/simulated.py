"""The paper's whole procedure on simulated transformers: three sources and a few recordings."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.scarce.grid import Cell
from benchmarks.scarce.trials import GroupSplit, run_trial
from coilwatch.schema.verdicts import NORMAL
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import CONVNEXT_LABELS

HEALTHY_UNITS = range(4_000_000, 4_000_016)
FAULTY_UNITS = HEALTHY_UNITS[:4]
TEST_UNITS = range(4_100_000, 4_100_084)
"""As many windows a class as the paper tests on."""


def procedure(cache: Path) -> Iterator[Cell]:
    """`untrained` has the simulator's flux too, so it shows what the U-Nets add to that."""
    faults = [label for label in CONVNEXT_LABELS if label != NORMAL]
    training = [*_record(HEALTHY_UNITS, [NORMAL]), *_record(FAULTY_UNITS, faults)]
    parts = GroupSplit(training, [], _record(TEST_UNITS, list(CONVNEXT_LABELS)))
    for method in ("none", "classic", "diffusion", "untrained"):
        outcome = run_trial(parts, method, Settings("convnext"), cache)
        yield Cell(len(FAULTY_UNITS), method, [outcome], None)


def _record(units: Iterable[int], labels: list[str]) -> list[Example]:
    return [
        Example(next(one.recording.windows()), one.label, one.group, one.recording.name)
        for one in corpus(units, labels, per_label=1)
    ]
