import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.features.gaf import angles, fields
from coilwatch.features.model_features import measure
from coilwatch.features.network_inputs import View, prepare
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind

seeds = st.integers(0, 2**32 - 1)
PHASE = 2 * np.pi * CYCLES * np.arange(POINTS) / POINTS


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def three_phases(start, lag=0.0):
    waves = [np.cos(PHASE + start - offset) for offset in (0, 2.1 + lag, 4.2)]
    return np.array([waves], np.float32)


def resized(field, size):
    block = len(field) // size
    return field.reshape(size, block, size, block).mean(axis=(1, 3))


@pytest.mark.parametrize(("points", "size"), [(2048, 64), (256, 32), (64, 64)])
def test_the_short_form_equals_the_full_field_resized(points, size):
    series = 3 * noise(points, 1, points) + 7
    x = series[0].astype(float)
    phi = np.arccos(2 * (x - x.min()) / np.ptp(x) - 1)

    gasf, gadf = fields(angles(series, size))

    np.testing.assert_allclose(gasf[0], resized(np.cos(phi[:, None] + phi), size), atol=1e-5)
    np.testing.assert_allclose(gadf[0], resized(np.sin(phi[:, None] - phi), size), atol=1e-5)


def test_a_flat_series_has_the_field_of_zero():
    gasf, gadf = fields(angles(np.full((1, 64), 5, np.float32), 8))

    assert (gasf == -1).all()
    assert (gadf == 0).all()


def test_channels_are_scaled_together():
    wave = np.cos(PHASE, dtype=np.float32)

    cosines = angles(np.stack([wave, wave / 4]), POINTS)[0]

    np.testing.assert_allclose(cosines, [wave, wave / 4], atol=1e-6)


@given(st.sampled_from(Kind), seeds, st.integers(1, 4), st.floats(-12, 12))
def test_gain_changes_the_level_and_no_other_indicator(kind, seed, channels, log_gain):
    signals = noise(seed, 2, channels, POINTS)

    change = measure(kind, signals * np.float32(np.exp(log_gain))) - measure(kind, signals)

    np.testing.assert_allclose(change[:, 0], log_gain, atol=1e-3)
    np.testing.assert_allclose(change[:, 1:], 0, atol=1e-3)


@given(st.sampled_from(Kind), st.sampled_from(View), seeds)
def test_a_window_is_prepared_alike_in_any_company(kind, view, seed):
    signals = noise(seed, 3, 2, POINTS) * np.float32([[[1]], [[100]], [[0.01]]])

    for step in measure, lambda *given: prepare(view, *given):
        np.testing.assert_allclose(step(kind, signals)[:1], step(kind, signals[:1]), atol=1e-4)


@given(st.floats(0, 2 * np.pi))
def test_steady_flux_looks_the_same_wherever_it_starts(start):
    early, late = three_phases(0), three_phases(start)

    np.testing.assert_allclose(measure(Kind.FLUX, late), measure(Kind.FLUX, early), atol=1e-3)
    views = (prepare(View.WAVEFORM, Kind.FLUX, signals) for signals in (late, early))
    np.testing.assert_allclose(*views, atol=0.02)


def test_a_lag_between_flux_channels_shows():
    change = measure(Kind.FLUX, three_phases(0, lag=0.1)) - measure(Kind.FLUX, three_phases(0))

    assert np.abs(change).max() > 0.05


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("scale", [0, 1e-30, 1e15])
def test_extreme_signals_give_finite_inputs(kind, scale):
    signals = noise(0, 1, 3, POINTS) * np.float32(scale)

    assert np.isfinite(measure(kind, signals)).all()
    assert all(np.isfinite(prepare(view, kind, signals)).all() for view in View)
