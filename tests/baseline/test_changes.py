import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from coilwatch.baseline.changes import trend_of
from coilwatch.baseline.samples import Samples


def days(scores, seed=0):
    return tuple((scores + np.random.default_rng(seed).normal(0, 0.02, len(scores))).tolist())


@given(since=st.integers(10, 35), rate=st.floats(0.02, 0.05), seed=st.integers(0, 100))
def test_a_ramp_gives_its_onset_and_its_rate(since, rate, seed):
    trend = trend_of(days(0.2 + rate * np.maximum(since - np.arange(42)[::-1], 0), seed))

    assert trend.days == pytest.approx(since, abs=3)
    assert trend.rate_per_day == pytest.approx(rate, rel=0.3)


@pytest.mark.parametrize(
    "scores",
    [np.full(42, 0.7), np.repeat([0.2, 0.8], 21), np.resize([0.8] * 5 + [0.2] * 2, 40)],
    ids=["level", "step", "working week"],
)
def test_what_is_not_rising_is_no_trend(scores):
    assert trend_of(days(scores)) is None


def test_days_with_no_score_keep_their_place():
    scores = tuple(None if day % 3 else 0.02 * day for day in range(31))

    assert trend_of(scores).rate_per_day == pytest.approx(0.02, rel=0.01)


@given(scale=st.floats(1e-12, 1e12), seed=st.integers(0, 100))
def test_samples_keep_three_digits_at_any_scale_and_the_lowest_priorities(scale, seed):
    rng = np.random.default_rng(seed)
    rows, priorities = scale * rng.lognormal(0, 1, (12, 3)), rng.permutation(12)
    samples = Samples()

    for row, priority in zip(rows.tolist(), priorities.tolist(), strict=True):
        samples = samples.offered(row, priority, capacity=8)

    stored = TypeAdapter(Samples).validate_json(TypeAdapter(Samples).dump_json(samples))
    np.testing.assert_allclose(stored.table(), rows[np.argsort(priorities)[:8]], rtol=1e-3)
