"""Altered copies of real windows, which fill up the classes that have few."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coilwatch.features.model_features import rms
from coilwatch.signals.recipe import POINTS
from coilwatch_lab.examples import Example

FILLED_CLASS = 128
_GAIN_SPREAD = 0.05


def augment(
    examples: Sequence[Example], method: str, noise_level: float, seed: int
) -> list[Example]:
    """Return the copies that bring each class to FILLED_CLASS windows, marked as generated."""
    if method == "none":
        return []
    random = np.random.default_rng(seed)
    classes: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        classes[example.label].append(example)
    return [
        _alter(members[place % len(members)], method, noise_level, random)
        for members in classes.values()
        for place in range(FILLED_CLASS - len(members))
    ]


def _alter(
    example: Example, method: str, noise_level: float, random: np.random.Generator
) -> Example:
    shift, gain = 0, 1.0
    if method == "classic":
        # One shift for all the sources keeps them in phase with each other.
        shift, gain = int(random.integers(POINTS)), random.lognormal(0, _GAIN_SPREAD)
        noise_level *= random.random()
    signals = {}
    for kind, signal in example.window.signals.items():
        noise = random.standard_normal(signal.shape, np.float32) * rms(signal[None])[0]
        signals[kind] = (np.roll(signal, shift, axis=1) + noise_level * noise) * gain
    return replace(example, window=replace(example.window, signals=signals), generated=True)
