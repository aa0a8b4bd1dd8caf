"""A sender's clock can be unset, stopped or stepped, and its data repeated or sent again."""

import pytest

from coilwatch.schema.documents import utc
from coilwatch.signals.readings import Reading
from tests.alerting.partition import DAY, EPOCH_S, HOUR, ns, windows

YEAR_2000 = 946_684_800 - EPOCH_S
RAISED = ["winding_hot raised", "winding_overheated raised"]


def at_degrees(degrees):
    return {"temperatures_c": {"A": degrees}}


def test_a_boot_in_the_year_2000_does_not_end_commissioning(site):
    for time in range(0, 50, 5):
        site.receives(windows(YEAR_2000 + time), at=time)
    site.waits(until=49)
    assert (site.events, site.condition().health) == (["clock_wrong raised"], "unknown")

    site.captures(at=range(50, 1100, 50))
    (baseline,) = site.settled().baselines
    assert baseline.progress < 0.01
    assert (site.events[-1], site.condition().health) == ("clock_wrong cleared", "normal")


def test_an_alarm_from_an_unset_clock_is_dated_by_its_arrival(site):
    site.reads(at=[0, 10], dated=lambda time: YEAR_2000 + time, **at_degrees(200))

    assert site.events == RAISED
    assert site.alarm("winding_hot").raised == utc(ns(10))


def test_a_clock_that_steps_back_into_a_cleared_incident_hides_nothing(site):
    site.reads(at=range(0, HOUR, 300), **at_degrees(200))
    site.reads(at=range(HOUR, HOUR + 30, 10), **at_degrees(80))
    assert site.condition().health == "normal"

    site.reads(at=range(HOUR + 30, HOUR + 80, 10), dated=lambda t: t - HOUR, **at_degrees(200))
    assert site.alarm("winding_overheated").active


@pytest.mark.parametrize("rise", [[100, 150, 200, 225], [225] * 6], ids=["climbs", "holds"])
def test_a_stopped_clock_hides_no_rise(site, rise):
    for step, degrees in enumerate([80, 80, *rise]):
        site.reads(at=[10 * step], dated=lambda _: 0, **at_degrees(degrees))

    assert site.events == RAISED
    assert site.settled().temperatures_c == {"A": 225}
    assert site.alarm("clock_wrong").evidence.sensors == ["temperature (A)"]


def test_a_stopped_clock_hides_no_overload(site):
    site.reads(at=range(0, 900, 60), dated=lambda _: 0, load_pu=1.4)

    assert site.events == ["overload raised"]


def test_a_frozen_sender_is_not_normal_and_clears_nothing(site):
    site.reads(at=[0, 10], **at_degrees(140))
    site.reads(at=range(20, 200, 10), dated=lambda _: 5, **at_degrees(80))

    assert site.alarm("winding_hot").active


def test_another_senders_cleared_incident_hides_nothing_on_a_slow_clock(site):
    site.reads(at=range(0, HOUR, 300), **at_degrees(140))
    site.reads(at=range(HOUR, HOUR + 30, 10), **at_degrees(80))
    site.reads(at=[HOUR + 40, HOUR + 50], dated=lambda t: t - 1800, temperatures_c={"B": 140})

    assert site.events[-1] == "winding_hot recurred"


def test_a_log_that_is_sent_again_changes_nothing(site):
    log = [
        Reading("T1", ns(60 * n), **at_degrees(140 if 5 < n < 30 else 80 + n)) for n in range(50)
    ]
    for reading in log:
        site.receives([reading], at=reading.time_ns / 1e9 - EPOCH_S)
    for reading in log:
        site.receives([reading], at=site.now + 2)

    assert site.settled().temperatures_c == {"A": 129}
    assert site.events == ["winding_hot raised", "winding_hot cleared"]


def test_old_cool_readings_do_not_outvote_new_hot_ones(site):
    for time in (0, 10):
        site.reads(at=[time], **at_degrees(200))
        site.reads(at=range(time + 1, time + 5), dated=lambda t: t - DAY, **at_degrees(60))

    assert site.events == RAISED


def test_a_clock_that_was_ahead_and_is_set_right_is_not_wrong(site):
    site.reads(at=range(0, 100, 10), dated=lambda time: time + 250, **at_degrees(80))
    site.reads(at=range(100, 200, 10), **at_degrees(90))

    condition = site.settled()
    assert (site.events, condition.health, condition.temperatures_c) == ([], "normal", {"A": 90})


def test_a_clock_that_stays_hours_slow_is_reported(site):
    site.reads(at=range(0, HOUR + 1, 120), dated=lambda time: time - 2 * HOUR, load_pu=0.5)

    assert (site.settled().health, site.events) == ("unknown", ["clock_wrong raised"])


def test_a_value_that_was_dated_by_its_arrival_never_makes_the_asset_normal(site):
    site.reads(at=range(0, 300, 10), dated=lambda _: 0, load_pu=0.5)
    site.reads(at=[300], dated=lambda _: 0, load_pu=0.5, **at_degrees(80))

    assert site.settled().health == "unknown"
