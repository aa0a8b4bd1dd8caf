"""A small part of each benchmark of the box."""

import asyncio

from benchmarks.box.cost import MeasuredBox
from benchmarks.box.crashes import play_stories
from benchmarks.box.kills import kill_repeatedly
from benchmarks.box.power_cut import DoomedLog
from coilwatch_cli.bench.timed_fleet import StoredState
from coilwatch_cli.bench.workload import Workload


def test_power_cuts_change_nothing():
    tally = asyncio.run(play_stories(cuts=200))

    assert tally.wrong == []
    assert len(tally.cuts) == 4
    assert {"raised", "acknowledged", "cleared"} <= tally.events.keys()


def test_power_cuts_show_a_store_that_writes_its_position_before_its_outputs():
    class Careless(DoomedLog):
        def commit(self, outputs, now_ns, position=None, losses=None):
            super().commit([], now_ns, position, losses)
            super().commit(outputs, now_ns)

    assert asyncio.run(play_stories(cuts=1, open_log=Careless)).wrong == [0]


def test_sigkill_under_load_loses_and_doubles_nothing(tmp_path):
    site, faults = kill_repeatedly(tmp_path, kills=2)

    assert faults == []
    assert len(site.acknowledged) == len(site.overheated) > 0


def test_a_hundred_assets_fit_in_300_mb(tmp_path):
    with MeasuredBox(tmp_path, Workload(), StoredState(0), assets=100) as box:
        box.load(rounds=2)

        assert box.peak_mb() < 300
