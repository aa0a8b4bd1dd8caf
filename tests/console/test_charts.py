"""The numbers behind the charts."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch_console.charts.plot import round_axis
from coilwatch_console.charts.signal_plots import amplitude_spectrum
from coilwatch_console.charts.trend_plots import DAY_S, HOUR_S, TrendScene, against_time
from coilwatch_console.store.trend_table import Hours

NAME = "vibration/1/2f"


def scene_of(measured, expected, **fields):
    times_s = np.arange(len(measured)) * HOUR_S
    hours = Hours(times_s, (NAME, f"expected/{NAME}"), np.column_stack([measured, expected]))
    return TrendScene(hours, 0, len(measured) * HOUR_S, **fields)


@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=5))
def test_an_axis_holds_its_values_between_few_ticks(values):
    axis = round_axis(values, np.nan)

    slack = 1e-8 * (axis.high - axis.low)
    assert axis.low - slack <= min(values) <= max(values) <= axis.high + slack
    assert 2 <= len({text for _, text in axis.marks}) == len(axis.marks) <= 7


@given(st.integers(1, 100), st.floats(0.01, 100), st.floats(0, 6.3))
def test_a_spectrum_gives_a_harmonics_amplitude_in_its_own_bin(order, amplitude, phase):
    angles = 2 * np.pi * order * CYCLES * np.arange(POINTS) / POINTS

    spectrum = amplitude_spectrum(9.8 + amplitude * np.sin(angles + phase))

    assert (spectrum.argmax(), spectrum.max()) == (CYCLES * order, pytest.approx(amplitude))


def test_a_year_drawn_small_keeps_a_single_peak_and_an_outage():
    measured = np.full(400 * 24, 50.0)
    measured[4321], measured[1000:1500] = 90, np.nan

    plot = against_time(scene_of(measured, measured * np.nan), NAME)

    assert max(filter(None, json.loads(plot.readout)["series"]["highest hour"])) == 90
    assert dict(plot.paths)["measured"].count("M") == 2
    assert len(plot.readout) + sum(len(path) for _, path in plot.paths) < 15_000


def test_the_rate_is_of_what_load_does_not_explain_since_the_onset():
    days = np.arange(240) / 24
    expected = 10 + 3 * np.sin(2 * np.pi * days / 7)
    onset = datetime.fromtimestamp(6 * DAY_S, UTC)

    scene = scene_of(expected + 0.5 * (days - 6).clip(0), expected, onset=onset)

    assert against_time(scene, NAME).note == "Onset 07 Jan 00:00; +0.5 m/s² a day since."
