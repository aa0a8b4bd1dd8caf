"""History teaches and fills the trends, before live data or after it, and changes nothing live."""

from math import sin

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.signals.readings import Reading
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import DAY, HOUR, Partition, ns, windows


def log(days, degrees=None):
    for time in range(-days * DAY, 0, 600):
        load = 0.6 + 0.3 * sin(time / DAY * 6.283)
        hot = degrees or 30 + 80 * load**2
        yield Reading("T1", ns(time), load, None, {"A": hot, "B": hot + 2}, True, ambient_c=20)


def test_backfill_replaces_no_live_value_and_raises_no_alarm(site):
    site.reads(at=[0], load_pu=0.9, temperatures_c={"A": 128})
    site.receives(log(1, degrees=200), at=10)

    condition = site.settled()
    assert (condition.temperatures_c, condition.load_pu) == ({"A": 128}, 0.9)
    assert (condition.health, site.events) == ("normal", [])


def test_history_alone_is_not_normal_and_is_not_missed(site):
    site.receives([*windows(-DAY, backfill=True), *log(1)])
    site.waits(until=10 * DAY)

    assert (site.condition().health, site.events) == ("unknown", [])


def test_backfill_amid_live_data_fills_each_hour_once_however_often_it_is_sent(site):
    for _ in range(2):
        for reading in log(1):
            site.receives([reading, Reading("T1", ns(site.now + 1), 0.5)], at=site.now + 1)
        site.restart()
        site.waits(until=site.now)

    assert [trend.counts["load_pu"] for trend in site.trends] == [6] * 24


def test_a_file_that_fills_a_gap_in_the_history_is_taken(site):
    rows = list(log(1))
    site.receives(rows[:48] + rows[96:])
    site.receives(rows[48:96])
    site.waits(until=1)

    assert sum(trend.counts["load_pu"] for trend in site.trends) == len(rows)


def test_backfill_after_live_data_commissions_the_thermal_model():
    site = Partition(Fleet(Policy(commissioning=Commissioning(2 * DAY, 20))))
    site.captures(at=[0])
    site.reads(at=[0], load_pu=0.6, temperatures_c={"A": 59, "B": 61}, ambient_c=20)
    assert site.settled().baselines[0].progress < 0.1

    history = []
    for reading in log(8):
        history.append(reading)
        if (time := (reading.time_ns - ns(0)) // 10**9) % (2 * HOUR) == 0:
            history += windows(time, backfill=True)
    site.receives(history)
    site.captures(at=[600])
    site.reads(at=[600, 1200], load_pu=0.6, temperatures_c={"A": 59, "B": 61}, ambient_c=20)

    condition = site.settled()
    assert condition.thermal.progress == 1
    assert site.events == []
