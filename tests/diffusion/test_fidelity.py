import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from coilwatch.signals.sources import Kind
from coilwatch_lab.diffusion.fidelity import compare, distances
from coilwatch_lab.diffusion.generator import stack
from coilwatch_lab.diffusion.templates import apply_spectrum, timing


def noise(count, channels=1, seed=0):
    return np.random.default_rng(seed).standard_normal((count, channels, 2048), np.float32)


@given(gain=st.floats(1e-6, 1e6), offset=st.floats(-10, 10), channels=st.integers(1, 3))
def test_dressed_noise_takes_its_templates_spectrum_and_level_and_is_no_copy(
    gain, offset, channels
):
    ringing = signal.lfilter([1], [1, -1.2, 0.9], noise(8, channels))
    templates = (gain * (ringing + offset)).astype(np.float32)

    made = apply_spectrum(Kind.VIBRATION, noise(8, channels, seed=1), templates)

    fidelity = compare(templates, made)
    assert fidelity.rms == pytest.approx(1, abs=0.02)
    assert fidelity.spectrum_error_db < 1
    assert fidelity.nearest.min() > 1
    assert made.mean() == pytest.approx(gain * offset, abs=0.1 * gain)


def test_a_hum_keeps_its_harmonics_and_their_phases():
    turns = 2 * np.pi * np.arange(2048) / 256
    hum = np.sin(2 * turns) + 0.5 * np.sin(4 * turns + 1) + 0.2 * np.sin(6 * turns + 2)
    templates = (hum + 0.05 * noise(4)).astype(np.float32)

    made = apply_spectrum(Kind.VIBRATION, noise(4, seed=1), templates)

    assert distances(made, hum[None, None]).max() < 0.08
    assert compare(templates, made).copies == 0


def test_impacts_survive_being_flattened_and_dressed(knocks):
    real = signal.lfilter([1], [1, -1, 0.6], knocks(4)).astype(np.float32)

    timings = timing(Kind.VIBRATION, real)
    fidelity = compare(real, apply_spectrum(Kind.VIBRATION, timings, real[::-1]))

    assert timings.std(axis=2) == pytest.approx(1, abs=1e-3)
    assert fidelity.generated_kurtosis == pytest.approx(fidelity.real_kurtosis, rel=0.25)


def test_an_envelope_stays_within_its_templates_heights(examples):
    templates = stack(Kind.ULTRASOUND, examples)

    made = apply_spectrum(Kind.ULTRASOUND, noise(len(templates)), templates)

    assert (made.min(axis=2) >= templates.min(axis=2)).all()
    assert (made.max(axis=2) <= templates.max(axis=2)).all()
    assert np.median(made, axis=2) == pytest.approx(np.median(templates, axis=2), rel=0.1)


@given(shift=st.integers(0, 2047), gain=st.floats(0.01, 100))
def test_a_shifted_and_louder_copy_is_exposed(shift, gain):
    real = noise(3, channels=2)
    copy = gain * (np.roll(real[:1], shift, axis=2) + 0.05 * noise(1, 2, seed=1))

    fidelity = compare(real, np.concatenate([copy, noise(3, 2, seed=2)]))

    assert fidelity.nearest[0] == pytest.approx(0.05, abs=0.005)
    assert fidelity.copies == 0.25


def test_faded_edges_are_exposed():
    fidelity = compare(noise(16), noise(16, seed=1) * np.hanning(2048).astype(np.float32))

    assert max(fidelity.rms_start, fidelity.rms_end) < 0.1
    assert fidelity.rms_centre == pytest.approx(1, abs=0.05)
