"""Simulated lives as labelled windows with references."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm
from tqdm.contrib.concurrent import process_map

from coilwatch.baseline.observation import Observation
from coilwatch.baseline.reference import reference_of
from coilwatch.features.condition_indicators import measure_all
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.pretraining.lives import rig_life, wide_life
from coilwatch_lab.pretraining.variation import is_visible, varied
from coilwatch_lab.references import baseline_of

UNITS = range(1_000_000, 1_005_000)
"""Far from the seeds that the demo, the tests and `coilwatch simulate` start with."""
REHEARSAL_UNITS = range(UNITS.stop, UNITS.stop + 200)
"""A model that starts from the shipped one learns these too, so that it forgets nothing."""

_RIG_EVERY = 5
_UNITS_AT_ONCE = 25


def examples(units: range, processes: int = 1) -> list[Example]:
    """Return the same windows, however many processes simulate them."""
    lots = [units[start : start + _UNITS_AT_ONCE] for start in range(0, len(units), _UNITS_AT_ONCE)]
    if processes > 1:
        made = process_map(_examples, lots, max_workers=processes, desc="simulating", disable=None)
    else:
        made = [_examples(lot) for lot in tqdm(lots, "simulating", leave=False, disable=None)]
    return [example for lot in made for example in lot]


def _examples(units: range) -> list[Example]:
    return varied([example for seed in units for example in _unit_examples(seed)], units.start)


def _unit_examples(seed: int) -> Iterator[Example]:
    rng = np.random.default_rng([seed, 1])
    past, later = (wide_life if seed % _RIG_EVERY else rig_life)(seed, rng)
    is_metered = bool(rng.random() < 0.3)
    windows = [next(moment.recording.windows()) for moment in (*past, *later)]
    measured = list(zip((*past, *later), windows, measure_all(windows), strict=True))
    baseline = baseline_of(
        [Observation.of(found, one.readings(is_metered)) for one, _, found in measured[: len(past)]]
    )
    before = None
    for number, (moment, window, found) in enumerate(measured[len(past) :]):
        reference = reference_of(baseline, window.capture, found, moment.readings(is_metered))
        # The tables hold all that a model takes of the other sources.
        signals = {k: window.signals[k] for k in window.signals.keys() & {Kind.ULTRASOUND}}
        window, name = replace(window, signals=signals), f"{seed}-{number}"
        one = Example(window, moment.label, str(seed), name, reference=reference, pretraining=True)
        if is_visible(one, before if moment.follows_twin else None):
            yield one
        before = one
