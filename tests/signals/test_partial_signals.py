"""One bad channel spoils only itself."""

import numpy as np
import pytest

from coilwatch.schema import protobuf
from coilwatch.signals.quality import Defect
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source

RATE_HZ = 3200
TIME_S = np.arange(640) / RATE_HZ
HUM = np.sin(2 * np.pi * 100 * TIME_S) + np.random.default_rng(0).normal(0, 0.05, 640)


def window_of(*channels):
    source = Source(Kind.VIBRATION, RATE_HZ, tuple(Channel(axis=a) for a in "xyz"[: len(channels)]))
    return next(
        Recording("r", 50, {Kind.VIBRATION: Track.of(source, np.array(channels))}).windows()
    )


@pytest.mark.parametrize(
    ("dead", "defect"),
    [(HUM * 0 + 9.8, Defect.FLAT), (HUM * np.nan, Defect.MISSING), (HUM * 1e20, Defect.NOT_FINITE)],
)
def test_the_channels_beside_a_dead_one_keep_their_points(dead, defect):
    whole = window_of(HUM, HUM, 2 * HUM).signals[Kind.VIBRATION]

    sent = protobuf.write_window_record(window_of(HUM, dead, 2 * HUM))
    window = protobuf.read_window_record(sent)

    assert window.defects == {Kind.VIBRATION: defect}
    assert window.channel_defects(Kind.VIBRATION) == (None, defect, None)
    points = window.partial[Kind.VIBRATION].points
    np.testing.assert_array_equal(points[[0, 2]], whole[[0, 2]])
    assert not points[1].any()


def test_a_source_with_no_live_channel_has_no_points():
    window = window_of(HUM * 0, HUM * 0)

    assert (window.signals, window.partial) == ({}, {})
    assert window.channel_defects(Kind.VIBRATION) == (Defect.FLAT, Defect.FLAT)


@pytest.mark.parametrize("limit", [0.1, 0.5, 0.9])
def test_a_clipped_channel_keeps_its_points(limit):
    window = window_of(np.round(np.clip(HUM / limit, -1, 1) * 127))

    assert window.channel_defects(Kind.VIBRATION) == (Defect.CLIPPED,)
    assert window.partial[Kind.VIBRATION].points.max() > 120


@pytest.mark.parametrize("steps", [0.6, 1.2, 2.4, 5.45])
def test_a_quiet_signal_on_a_few_converter_steps_is_not_clipped(steps):
    assert not window_of(9.81 + np.round(HUM * steps) * 0.0383).defects
