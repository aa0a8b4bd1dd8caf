from dataclasses import replace

import numpy as np
import pytest

from coilwatch_lab.diffusion.designs import DESIGNS
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.corpus import corpus


@pytest.fixture(scope="session")
def tiny():
    """The default design, as small as it goes."""
    return replace(DESIGNS["default"], widths=(8, 8), patch=16, steps=3, sampling_steps=2)


@pytest.fixture(scope="session")
def examples():
    """Three sources, two classes, and a window of each on three units."""
    return [
        Example(next(one.recording.windows()), one.label, one.group, one.recording.name)
        for one in corpus(range(3), ["normal", "arc"], per_label=1)
    ]


@pytest.fixture(scope="session")
def knocks():
    """Noise with an RMS near 1 that is loud for 32 points in every 256."""

    def make(count, seed=0):
        noise = np.random.default_rng(seed).standard_normal((count, 1, 2048))
        return (noise * np.where(np.arange(2048) % 256 < 32, 2.7, 0.3)).astype(np.float32)

    return make
