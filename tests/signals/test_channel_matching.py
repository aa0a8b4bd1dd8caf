from dataclasses import replace

import numpy as np
import pytest

from coilwatch import diagnose
from coilwatch.signals.channel_matching import distinct_places, match_channels
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.transformers import healthy_baseline

UNIT = make_unit(2_000_001)
HEIGHTS = distinct_places([Channel(position=place) for place in ("top", "middle", "bottom")])


def at(*positions):
    return tuple(Channel(position=position) for position in positions)


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        (at("bottom", "middle", "top"), (2, 1, 0)),
        (at("Lower", "UPPER", "centre"), (1, 2, 0)),
        (tuple(map(Channel, ["Flux bottom", "flux_top", "flux-mid"])), (1, 2, 0)),
        (at("tank", "bottom", "middle", "top"), (3, 2, 1)),
        (at("", "", ""), (0, 1, 2)),
        (at("P1", "P2", "P3"), (0, 1, 2)),
        (at("A", "B", "C"), None),
        (at("top", "bottom"), None),
    ],
)
def test_channels_are_matched_by_position(channels, expected):
    assert match_channels(Source(Kind.FLUX, 1600, channels), 3, HEIGHTS) == expected


def test_axes_are_matched_wherever_the_sensor_is():
    def triaxial(position, axes):
        return tuple(Channel(position=position, axis=axis) for axis in axes)

    wanted = distinct_places(triaxial("A", "xyz"))

    assert match_channels(Source(Kind.VIBRATION, 25_600, triaxial("C", "ZXY")), 3, wanted) == (
        1,
        2,
        0,
    )


@pytest.fixture(scope="module")
def baseline():
    return healthy_baseline(UNIT)


def verdict(baseline, recording, kind=None, change=None):
    if kind:
        track = recording.tracks[kind]
        changed = Track.of(*change(track.source, track.read(0, track.length)))
        recording = replace(recording, tracks={**recording.tracks, kind: changed})
    return diagnose(recording, baseline).verdicts[1]


@pytest.mark.parametrize("label", ["normal", "short_middle", "short_lower"])
def test_flux_listed_bottom_to_top_gives_the_same_verdict(baseline, label):
    recording = record(UNIT, State(label=label), 0.2, 0)

    def upside_down(source, samples):
        return replace(source, channels=source.channels[::-1]), samples[::-1]

    turned = verdict(baseline, recording, Kind.FLUX, upside_down)

    assert turned == verdict(baseline, recording)
    assert turned.label == label


def clipped_at(share):
    def clip(source, samples):
        limit = np.quantile(np.abs(samples), 1 - share)
        return source, np.clip(samples, -limit, limit)

    return clip


@pytest.mark.parametrize("label", ["arc", "normal", "short_lower"])
def test_clipped_ultrasound_names_an_arc_and_hides_no_other_fault(baseline, label):
    recording = record(UNIT, State(label=label), 0.2, 0)

    assert verdict(baseline, recording, Kind.ULTRASOUND, clipped_at(0.05)).label == label
