import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.baseline.regression import fit


def line_through(x, y, prior=10.0, least=1e-4):
    return fit(y[:, None], x[:, None], np.array([[prior]]), np.ones(len(x)), np.array([least]))


@given(slope=st.floats(-5, 5), unit=st.floats(1e-6, 1e6), seed=st.integers(0, 100))
def test_it_finds_the_line_in_any_unit_despite_gross_errors(slope, unit, seed):
    x = np.linspace(-1, 1, 60)
    y = 3 + slope * x + np.random.default_rng(seed).normal(0, 0.02, 60)
    y[::10] += 4

    expected, variance = line_through(x, unit * y, 10 * unit, 1e-4 * unit).predict(np.array([1.0]))

    assert expected[0] / unit == pytest.approx(3 + slope, abs=0.05)
    assert np.sqrt(variance[0]) / unit < 0.06


def test_a_slope_that_was_never_exercised_stays_as_unsure_as_its_prior():
    fitted = line_through(np.zeros(50), np.random.default_rng(0).normal(1, 0.01, 50), prior=2.0)

    assert np.sqrt(fitted.predict(np.array([3.0]))[1][0]) == pytest.approx(6, rel=0.01)
