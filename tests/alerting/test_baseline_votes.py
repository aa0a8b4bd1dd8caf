"""The baseline's alarm and advisories, at one capture every two hours."""

from dataclasses import replace

import pytest

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.schema import topics
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import DAY, HOUR, Partition, ns
from tests.baseline.hums import ODD, hum, recorded


class Site(Partition):
    def __init__(self, sensitivity=1.0):
        policy = Policy(commissioning=Commissioning(0, 12, 0), sensitivity=sensitivity)
        super().__init__(Fleet(policy), models=[])
        self.time = 0
        self.hums(hours=24)

    def hums(self, hours, every=2 * HOUR, unit="m/s2", scale=1, load=None, **change):
        for _ in range(round(hours * HOUR / every)):
            self.time += every
            recording = recorded(scale * hum(self.time, **change))
            source = Source(Kind.VIBRATION, 6_400, (Channel("z", unit),))
            track = replace(recording.tracks[Kind.VIBRATION], source=source)
            recording = replace(recording, tracks={Kind.VIBRATION: track})
            if load:
                self.reads([self.time], load_pu=load)
            self.receives(recording.windows(recording.capture("T1", ns(self.time))), self.time)

    @property
    def status(self):
        return self.settled().baselines[0]


@pytest.fixture
def t1():
    return Site()


def test_dc_bias_is_an_advisory_once_it_has_lasted_and_hides_no_fault(t1):
    t1.hums(24, added=ODD)
    assert (t1.events, t1.status.advisories) == ([], ["dc_bias"])

    t1.hums(26, added=ODD)
    assert t1.events == ["dc_bias raised"]
    assert (t1.alarm("dc_bias").severity, t1.settled().health) == ("low", "normal")

    t1.hums(6, added=ODD, impacts=2)
    assert t1.alarm("abnormal_change").evidence.likely_causes[0] == "loose_bolts"

    t1.hums(100)
    assert t1.events[-2:] == ["abnormal_change cleared", "dc_bias cleared"]


def test_a_false_alarm_adds_its_state_and_no_more(t1):
    t1.hums(12, gains={6: 3})
    t1.hums(4)
    t1.restart()

    t1.commands("close", "abnormal_change", finding="false alarm")

    t1.hums(12, gains={6: 3})
    t1.hums(12)
    assert t1.events == ["abnormal_change raised", "abnormal_change closed"]
    assert (t1.status.label, t1.status.added_states) == ("normal", 1)
    t1.hums(6, gains={6: 9})
    assert t1.events[-1] == "abnormal_change raised"


@pytest.mark.parametrize("finding", [None, "loose_winding"])
def test_any_other_closing_adds_nothing(t1, finding):
    t1.hums(12, gains={6: 3})
    t1.commands("close", "abnormal_change", finding=finding)

    t1.hums(6, gains={6: 3})

    assert t1.alarm("abnormal_change").active


def test_a_false_alarm_does_not_add_an_earlier_fault(t1):
    t1.hums(12, gains={8: 5})
    t1.commands("close", "abnormal_change", finding="loose_winding")
    t1.hums(4)
    t1.hums(6, gains={6: 3})
    t1.commands("close", "abnormal_change", finding="normal")

    t1.hums(6, gains={8: 5})

    assert t1.alarm("abnormal_change").active


def test_a_slow_fault_is_a_drift_first_and_its_onset_is_estimated(t1):
    t1.hums(5 * 24, every=8 * HOUR)
    for day in range(40):
        t1.hums(24, every=8 * HOUR, gains={6: 1.025**day})

    assert t1.events[:2] == ["drift raised", "abnormal_change raised"]
    (change,) = (one for one in t1.status.changes if one.condition == "abnormal_change")
    assert ns(6 * DAY) <= change.onset.timestamp() * 1e9 < ns(20 * DAY)
    assert change.rate_per_day == pytest.approx(0.04, rel=0.35)
    assert "It began about" in t1.alarm("abnormal_change").evidence.summary


def test_a_site_sets_the_sensitivity():
    usual, keen = Site(), Site(sensitivity=1.5)

    for site in (usual, keen):
        site.hums(12, gains={6: 1.85})

    assert (usual.events, keen.events) == ([], ["abnormal_change raised"])


def test_a_sensor_that_fell_off_is_reported_beside_a_load_reading(t1):
    t1.hums(8, scale=0.01, load=0.45)

    assert t1.status.label == "unknown"
    assert "sensor_detached raised" in t1.events


def test_a_channel_that_changes_its_unit_is_not_judged(t1):
    t1.hums(2, unit="g", scale=1 / 9.81)
    assert t1.status.label == "normal"

    t1.hums(2, unit="V", scale=0.01)
    assert t1.status.label == "unknown"
    assert "is in V, and what was learnt of it is in m/s²" in t1.status.awaiting


def test_a_new_owner_renews_the_snapshots_in_their_turn_and_not_at_once():
    site, names = Partition(), [f"T{number}" for number in range(60)]

    def snapshots_after(at):
        for name in names:
            site.captures([at], asset=name)
        return len(site.values(topics.SNAPSHOTS))

    assert snapshots_after(at=10) == 60
    site.restart()

    assert snapshots_after(at=15) < 70
    assert snapshots_after(at=75) == 120
