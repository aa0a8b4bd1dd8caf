from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Stream
from coilwatch.files.formats.delimited.timeline import Axis, find_spacing, timed
from coilwatch.files.input_file import InputFile
from coilwatch.signals.sources import Channel

RATES_HZ = [800, 1000, 1024, 2400, 8000, 12_000, 25_600, 44_100, 96_000]


def placed(times, rate_hz=None, time_of_day=False):
    stream = Stream.of((Channel(),), None, np.arange(len(times)))
    axis = Axis(np.array_split(times, 7), 1.0, time_of_day)
    file = InputFile.at(Path("bay3.csv"))
    return timed(file, stream, find_spacing(file, axis, rate_hz))


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("decimals", [3, 4, 5, 6, 9])
def test_rounded_times_give_the_rate_and_no_gap(rate_hz, decimals):
    stream = placed((0.1234 + np.arange(3 * rate_hz) / rate_hz).round(decimals))

    assert (stream.rate_hz, stream.length) == (rate_hz, 3 * rate_hz)


def test_six_significant_digits_make_no_gap():
    stream = placed(np.array([float(f"{n / 12_000:g}") for n in range(150_000)]))

    assert (stream.rate_hz, stream.length) == (12_000, 150_000)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("digits", [3, 4, 5])
@pytest.mark.parametrize("seconds", [0.2, 1.5, 3])
def test_a_spreadsheets_few_digits_make_no_gap(rate_hz, digits, seconds):
    count = round(seconds * rate_hz)
    times = np.char.mod(f"%.{digits - 1}E", np.arange(count) / rate_hz).astype(float)

    assert placed(times, rate_hz).length == count


def test_a_lost_sample_shows_among_times_of_few_digits():
    assert placed(np.delete(np.arange(900), 500) / 1000).length == 900


@given(
    st.sampled_from(RATES_HZ),
    st.lists(st.tuples(st.integers(1, 2500), st.integers(1, 300)), max_size=3),
)
def test_every_row_keeps_its_place_among_gaps(rate_hz, gaps):
    present = np.ones(3000, bool)
    for start, length in gaps:
        present[start : start + length] = False
    stream = placed((np.flatnonzero(present) / rate_hz).round(8))
    samples = stream.read(0, stream.length)[0]

    assert stream.rate_hz == pytest.approx(rate_hz, rel=1e-6)
    np.testing.assert_array_equal(~np.isnan(samples), present)
    np.testing.assert_array_equal(samples[present], np.arange(present.sum()))


def test_midnight_is_no_jump():
    stream = placed((86_399.5 + np.arange(1000) / 1000) % 86_400, time_of_day=True)

    assert (stream.rate_hz, stream.length) == (1000, 1000)


@pytest.mark.parametrize(
    "steps", [np.repeat([1e-3, 8e-4], 2000), np.random.default_rng(0).exponential(1e-3, 4000)]
)
def test_uneven_times_need_a_stated_rate(steps):
    with pytest.raises(BadInputError, match=r"not evenly spaced.*--rate"):
        placed(steps.cumsum())

    assert placed(steps.cumsum(), rate_hz=1000).length == 4000
