import numpy as np
import pytest

from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.examples import Example

TONES_HZ = {"normal": 300, "loose": 900, "worn": 2100}


@pytest.fixture(scope="session")
def tone():
    """A vibration whose class is its pitch."""

    def make(hz, seed=0, channels=1, seconds=0.52):
        random = np.random.default_rng([seed, hz])
        times = np.arange(int(8000 * seconds)) / 8000
        wave = np.sin(2 * np.pi * hz * times + random.uniform(0, 7)) * random.lognormal(0, 0.1)
        source = Source(Kind.VIBRATION, 8000.0, (Channel(),) * channels)
        track = Track.of(source, wave + random.normal(0, 0.2, (channels, len(times))))
        return Recording(f"{hz}-{seed}", 50.0, {Kind.VIBRATION: track})

    return make


@pytest.fixture(scope="session")
def tones(tone):
    """Three windows of each class in each group."""

    def make(groups=range(3), labels=tuple(TONES_HZ)):
        return [
            Example(window, label, f"unit{group}", f"{label}-{group}")
            for group in groups
            for label in labels
            for window in tone(TONES_HZ[label], group).windows()
        ]

    return make
