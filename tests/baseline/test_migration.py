"""A baseline that the release stored, whose only lines are 1f to 14f."""

import json
from pathlib import Path

import pytest

from coilwatch.baseline.detector import Baseline, Commissioning, OperatingReadings
from coilwatch.baseline.recordings import BaselineFile, compare
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure
from tests.baseline.hums import hum, recorded

HOUR_NS = 3_600 * 10**9
QUANTITIES = (
    *(f"{order}f" for order in (1, 2, 3, 4, 5, 6, 8, 10, 12, 14)),
    *("level", "broadband", "noise", "odd_to_even", "complexity", "rattle", "rattle_chance"),
)


def indicators(seed, channels, **change):
    wave = hum(seed, **change)
    rows = [wave / (1 + number) for number in range(len(channels))]
    return measure(next(recorded(*rows, names=channels).windows()))


def stored(channels, **fields):
    names = [f"vibration/{channel}/{quantity}" for quantity in QUANTITIES for channel in channels]
    samples = [
        {
            "lot": seed,
            "conditions": [None] * 4,
            "values": [*map(indicators(seed, channels).get, names)],
        }
        for seed in range(16)
    ]
    memory = {"kind": "vibration", "names": names, "started_ns": 0, "observations": 16}
    return {
        "version": 1,
        "memories": {"vibration": memory | {"frozen": True, "samples": samples} | fields},
    }


@pytest.mark.parametrize("channels", ["1", "xyz"])
def test_it_judges_at_once_and_learns_the_other_lines_beside_the_old(channels):
    baseline = Baseline.from_bytes(json.dumps(stored(channels)).encode())

    def sees(hour, **change):
        seen = indicators(100 + hour, channels, **change)
        return baseline.observe(seen, OperatingReadings(), hour * HOUR_NS, Commissioning(0, 10, 0))

    first = sees(0, gains={6: 3})
    assert (first.label, first.progress.share) == ("abnormal_change", 1)
    assert not baseline.judge(indicators(0, channels, gains={20: 5}), OperatingReadings()).anomalous
    assert {sees(hour).label for hour in range(1, 12)} == {"normal"}
    baseline = Baseline.from_bytes(baseline.to_bytes())
    assert sees(12, gains={20: 5}).anomalous
    assert sees(13, gains={6: 3}).label == "abnormal_change"


def test_commissioning_goes_on_from_where_it_was():
    baseline = Baseline.from_bytes(json.dumps(stored("1", frozen=False)).encode())

    found = baseline.observe(
        indicators(0, "1"),
        OperatingReadings(),
        7 * 24 * HOUR_NS,
        Commissioning(observations=10, load_coverage=0),
    )

    assert found.progress.share == 0.5


def test_a_recording_whose_unit_was_lost_is_refused_by_its_level():
    file = BaselineFile.from_bytes(json.dumps({"line_hz": 50, "watch": stored("1")}).encode())

    assert compare(recorded(hum(99)), file).label == "normal"
    with pytest.raises(BadInputError, match=r"has no unit, and what was learnt of it is in m/s²"):
        compare(recorded(hum(99) / 100), file)


def test_the_file_that_the_release_wrote_keeps_every_sample():
    text = (Path(__file__).parents[1] / "release/stored/baseline.json").read_bytes()
    memory = json.loads(text)["watch"]["memories"]["flux"]

    flux = BaselineFile.from_bytes(text).watch.reservoirs[0]

    assert flux.names == tuple(memory["names"])
    for row, sample in zip(flux.samples.table(), memory["samples"], strict=True):
        assert row[-len(flux.names) :] == pytest.approx(sample["values"], rel=1e-3)
