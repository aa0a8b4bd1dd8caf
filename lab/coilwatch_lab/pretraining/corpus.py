"""Simulated lives as labelled windows with references."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from coilwatch.baseline.observation import Observation
from coilwatch.baseline.reference import reference_of
from coilwatch.features.condition_indicators import measure_all
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.pretraining.lives import rig_life, wide_life
from coilwatch_lab.pretraining.variation import varied
from coilwatch_lab.references import baseline_of

UNITS = range(1_000_000, 1_002_000)
"""Far from the seeds that the demo, the tests and `coilwatch simulate` start with."""
REHEARSAL_UNITS = range(UNITS.stop, UNITS.stop + 200)
"""A model that starts from the shipped one learns these too, so that it forgets nothing."""

_RIG_EVERY = 5


def examples(units: Iterable[int]) -> list[Example]:
    shown = tqdm(units, "simulating", unit="unit", leave=False, disable=None)
    return varied([example for seed in shown for example in _unit_examples(seed)])


def _unit_examples(seed: int) -> Iterator[Example]:
    rng = np.random.default_rng([seed, 1])
    past, later = (wide_life if seed % _RIG_EVERY else rig_life)(seed, rng)
    is_metered = bool(rng.random() < 0.5)
    windows = [next(moment.recording.windows()) for moment in (*past, *later)]
    measured = list(zip((*past, *later), windows, measure_all(windows), strict=True))
    baseline = baseline_of(
        [Observation.of(found, one.readings(is_metered)) for one, _, found in measured[: len(past)]]
    )
    for number, (moment, window, found) in enumerate(measured[len(past) :]):
        reference = reference_of(baseline, window.capture, found, moment.readings(is_metered))
        # The tables hold all that a model takes of the other sources.
        signals = {k: window.signals[k] for k in window.signals.keys() & {Kind.ULTRASOUND}}
        window, name = replace(window, signals=signals), f"{seed}-{number}"
        yield Example(window, moment.label, str(seed), name, reference=reference, pretraining=True)
