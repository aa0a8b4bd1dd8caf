import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch_lab.diffusion.fidelity import compare


def noise(count, channels=1, seed=0):
    return np.random.default_rng(seed).standard_normal((count, channels, 2048), np.float32)


@given(shift=st.integers(0, 2047), gain=st.floats(0.01, 100))
def test_a_shifted_and_louder_copy_is_exposed(shift, gain):
    real = noise(3, channels=2)
    copy = gain * (np.roll(real[:1], shift, axis=2) + 0.05 * noise(1, 2, seed=1))

    fidelity = compare(real, np.concatenate([copy, noise(3, 2, seed=2)]))

    assert fidelity.nearest[0] == pytest.approx(0.05, abs=0.005)
    assert fidelity.copies == 0.25


def test_a_hum_that_repeats_itself_is_no_copy():
    hum = np.sin(2 * np.pi * np.arange(2048) / 128, dtype=np.float32)

    fidelity = compare(hum + 0.05 * noise(4), hum + 0.05 * noise(4, seed=1))

    assert fidelity.nearest.max() < 0.15
    assert fidelity.copies == 0


def test_faded_edges_are_exposed():
    fidelity = compare(noise(16), noise(16, seed=1) * np.hanning(2048).astype(np.float32))

    assert max(fidelity.rms_start, fidelity.rms_end) < 0.1
    assert fidelity.rms_centre == pytest.approx(1, abs=0.05)
