"""An hour's packed sums, against plain means."""

from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from coilwatch_alerting.rules.open_trend import OpenTrend

STORED = TypeAdapter(OpenTrend)
NAMES, VALUES = st.sampled_from("abcd"), st.integers(-999, 999).map(float)
RECORDS = st.tuples(st.dictionaries(NAMES, st.none() | VALUES), st.dictionaries(NAMES, VALUES))


@given(st.lists(RECORDS, max_size=8))
def test_series_that_come_and_go_each_get_their_own_mean(records):
    hour, measured, expected = OpenTrend(0), {}, {}
    for values, usual in records:
        hour.add(values, usual)
        hour = STORED.validate_json(STORED.dump_json(hour))
        for name, value in values.items():
            if value is not None:
                measured.setdefault(name, []).append(value)
            if name in usual:
                expected.setdefault(name, []).append(usual[name])
    trend = hour.closed("T1")

    assert trend.counts == {name: len(values) for name, values in measured.items()}
    assert trend.means == pytest.approx({name: fmean(some) for name, some in measured.items()})
    shown = {n: e for n, e in zip(trend.means, trend.expected, strict=False) if e is not None}
    assert shown == pytest.approx({n: fmean(expected[n]) for n in measured if n in expected}, 1e-3)
