"""The benchmark must be able to count both a false alarm and a miss."""

import sys
from dataclasses import dataclass, field

import numpy as np
import pytest

from benchmarks.baseline import live, recorded
from benchmarks.baseline.detectors.ours import NAME, Ours
from benchmarks.baseline.detectors.peers import HARMONIC_PEER, Peers
from benchmarks.baseline.load_profiles import PROFILES, read_profile
from benchmarks.baseline.simulated import rig_reading
from benchmarks.baseline.tables import misses_at, scores_of
from benchmarks.baseline.trials import Bench, SensorBurst, UnitTrial, lasting
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.caching import code_key
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from coilwatch_lab.simulator.wide.operation import START_S
from coilwatch_lab.simulator.wide.unit import make_wide_unit


def hum(seed, sixth=0.3):
    turns = 2 * np.pi * 50.7 * np.arange(3_200) / 3_200
    wave = np.sin(2 * turns) + sixth * np.sin(6 * turns)
    noisy = wave + np.random.default_rng(seed).normal(0, 0.02, (1, 3_200))
    track = Track.of(Source(Kind.VIBRATION, 3_200.0, (Channel(),)), noisy)
    return SensorBurst(Recording("hum", 50.0, {Kind.VIBRATION: track}))


def tripled_line():
    return UnitTrial([hum(0), hum(1)], {"same": [hum(2)], "tripled": [hum(3, sixth=0.9)]})


def test_the_harmonic_peer_scores_a_tripled_line_by_its_formula():
    scores = Peers(None).score(tripled_line())[HARMONIC_PEER]

    assert scores["same"] < 0.1
    assert scores["tripled"] == pytest.approx(20 * np.log10(3) / 1.2 / 4.5, rel=0.03)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([9, 9, 0, 0, 0, 9, 9], 0), ([0, 0, 3, 0, 2, 0, 9], 2), ([4], 4), ([1, 5], 1)],
)
def test_a_score_counts_when_three_of_five_reach_it(scores, expected):
    assert lasting(scores) == expected


def test_misses_are_counted_at_an_equal_rate_of_false_alarms():
    healthy, faulty = np.arange(100.0), np.array([50, 94, 94.5, 200])

    assert misses_at(healthy, faulty, 0.05) == 2
    assert misses_at(10 * healthy, 10 * faulty, 0.05) == 2
    assert misses_at(healthy, faulty, 0.01) == 3


def test_no_alarm_in_three_years_allows_one_a_year():
    assert live.upper_rate(0, 3) == pytest.approx(1, abs=0.01)


@dataclass
class Counting:
    key: str
    calls: list = field(default_factory=list)

    def score(self, trial):
        self.calls.append(trial)
        return {"counting": {"same": len(self.calls)}}


def test_a_result_is_kept_until_the_detector_changes(tmp_path):
    detector = Counting("first")
    bench = Bench([detector], tmp_path)

    kept = [bench.score(tripled_line)["counting"]["same"] for _ in range(2)]
    detector.key = "edited"

    assert kept == [1, 1]
    assert bench.score(tripled_line)["counting"]["same"] == 2


def test_the_code_key_follows_the_source(tmp_path, monkeypatch):
    (tmp_path / "edited_package").mkdir()
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    keys = set()
    for source in ("LIMIT = 1", "LIMIT = 2", "LIMIT = 1"):
        (tmp_path / "edited_package/__init__.py").write_text(source)
        keys.add(code_key.__wrapped__("edited_package"))

    assert len(keys) == 2


def test_the_live_run_reports_an_alarm_that_sounds():
    unit = make_unit(0, layout=Layout(flux=False, ultrasound=False))

    def conditions(state):
        times_s = range(START_S, START_S + 6 * 3_600, 3_600)
        captures = [(record(unit, state, 0.2, t), rig_reading(unit, state, t)) for t in times_s]
        return [alert.condition for alert in live.sounded(captures, True, [])]

    assert conditions(State()) == []
    assert conditions(State("overload")) == ["overload"]


@pytest.mark.parametrize("name", PROFILES)
def test_a_real_log_drives_a_unit(recordings, name):
    profile, unit = read_profile(recordings, name), make_wide_unit(0)

    loads = [profile.at(unit, time_s).load for time_s in profile.hourly_s()[::40]]

    assert min(loads) < 0.1
    assert 0.6 < max(loads) < 1.05


@pytest.mark.parametrize(
    ("name", "found", "false_alarms"),
    [("discharge-ultrasound", 46, 0), ("interturn-current", 58, 1)],
)
def test_the_real_sets_score_as_the_manual_says(recordings, tmp_path, name, found, false_alarms):
    trials = recorded.score_set(Bench([Ours()], tmp_path), recordings, name)

    assert (scores_of(trials, NAME, "faulty") >= 1).sum() >= found
    assert (scores_of(trials, NAME, "healthy") >= 1).sum() <= false_alarms
