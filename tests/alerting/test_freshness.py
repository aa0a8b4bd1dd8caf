"""Nothing old is shown as current, and `normal` rests on fresh, valid data."""

from coilwatch.schema.documents import utc
from coilwatch.schema.records import Loss
from coilwatch_alerting.processor import Assignment
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import DAY, HOUR, MINUTE, Model, Partition, ns, windows

COOL = {"load_pu": 0.45, "temperatures_c": {"A": 70, "B": 72}}


def test_flat_sensors_end_normal_and_the_old_score_is_stale(site):
    site.captures(at=range(0, 50, 10))
    assert site.condition().health == "normal"

    for time in range(50, 100, 10):
        site.reads(at=[time], **COOL)
        site.captures(at=[time], flat=True)

    condition = site.condition()
    assert (condition.health, condition.baselines[0].stale) == ("unknown", True)
    assert "no valid signal" in condition.reason
    assert "What vibration (acc) would show: its data is not valid." in condition.cannot_see


def test_a_backlog_is_not_shown_as_the_present(site):
    for time in range(0, 50, 10):
        site.receives(windows(time), at=HOUR, arrived=time + 1)
    site.waits(until=HOUR + 10, behind_ns=HOUR * 10**9)

    condition = site.condition()
    assert (condition.health, condition.heard) == ("unknown", utc(ns(41)))
    assert [opinion.stale for opinion in condition.models] == [True]
    assert (site.events, site.heartbeat.behind_s, site.heartbeat.caught_up) == ([], HOUR, False)


def test_old_data_that_arrives_now_is_not_normal(site):
    site.reads(at=range(5), dated=lambda time: time - HOUR, **COOL)

    condition = site.settled()
    assert (condition.health, condition.temperatures_c, condition.load_pu) == ("unknown", {}, None)
    assert (condition.sensors[0].status, condition.sensors[0].value) == ("late", 70)


def test_stopped_windowing_is_one_alarm_and_no_silence(site):
    site.fleet = Fleet(Policy(cadence_s=10))
    site.restart()
    site.captures(at=[0])
    site.waits(until=600, upstream_behind_ns=590 * 10**9)
    assert site.events == ["windowing_behind raised"]
    assert (site.condition().health, site.heartbeat.windowing_behind_s) == ("unknown", 590)

    site.captures(at=[610])
    site.waits(until=611)
    assert site.events[1:] == ["windowing_behind cleared"]


def test_an_asset_that_waits_behind_its_own_backfill_is_not_silent(site):
    site.reads(at=range(0, 700, 10), **COOL)
    site.waits(until=HOUR, delayed=frozenset({b"T1"}))
    assert site.events == []

    site.waits(until=HOUR + 10)
    assert site.events == ["sensor_silent raised"]


def test_lost_data_is_an_alarm_in_any_partition_until_it_is_acknowledged():
    for number in range(3):
        site = Partition(assignment=Assignment(number, 3))
        lost = Loss(service="s", topic="t", partition=number, time=utc(1), summary="9 are gone.")
        site.waits(until=0, losses=[lost])
        site.waits(until=DAY)
        (alert,) = site.alerts
        assert site.assignment.holds(alert.asset)
        assert alert.evidence.summary == "Data was lost: 9 are gone."

        site.commands("acknowledge", "data_lost", asset=alert.asset)
        assert site.condition(alert.asset).alarms == []


def test_out_of_service_verdicts_are_stale_and_unplugged_sensors_alarm_on_return(site):
    site.captures(at=range(0, 700, 30))
    site.commands("remove_from_service")
    assert all(v.stale for v in [*site.condition().models, *site.condition().baselines])

    site.waits(until=DAY)
    site.commands("return_to_service")
    site.waits(until=DAY + 100)
    assert (site.events, site.condition().health) == ([], "unknown")

    site.waits(until=DAY + 130)
    assert site.alarm("sensor_silent").evidence.sensors == ["vibration (acc)"]


def test_a_verdict_from_before_the_work_does_not_make_the_return_normal(site):
    site.captures(at=[0])
    site.commands("remove_from_service")
    site.waits(until=30)
    site.commands("return_to_service")

    assert site.condition().health == "unknown"


def test_a_listed_asset_that_never_sent_is_shown_and_missed():
    site = Partition(Fleet(listed={"T7": Policy(cadence_s=60), "T8": Policy()}))
    site.waits(until=1)
    assert (site.condition("T8").health, site.condition("T8").heard) == ("unknown", None)

    site.restart()
    site.waits(until=200)
    assert [(alert.asset, alert.condition) for alert in site.alerts] == [("T7", "sensor_silent")]

    site.reads(at=[210], asset="T7", **COOL)
    assert (site.settled("T7").health, site.events[-1]) == ("normal", "sensor_silent cleared")


def test_a_sensor_that_hears_nothing_from_a_loaded_unit_is_reported(site):
    site.models[0].label = "de_energised"
    for time in range(0, 200, 10):
        site.reads(at=[time], **COOL)
        site.captures(at=[time], hum=0)

    assert site.events == ["sensor_detached raised"]
    assert "45% load" in site.alarm("sensor_detached").evidence.summary
    assert [opinion.label for opinion in site.settled().models] == ["bad_data"]


def test_a_unit_switched_off_between_two_readings_has_no_detached_sensor(site):
    site.reads(at=[0, 900], **COOL)
    site.models[0].label = "de_energised"
    site.captures(at=range(910, 1800, 30), hum=0)

    assert site.events == []


def test_a_withdrawn_model_is_forgotten_and_its_alarm_goes_stale():
    site = Partition(models=[Model("gaf", "loose_bolts"), Model("convnext")])
    site.captures(at=[0, 1, 2])
    del site.models[0]
    site.restart()
    site.captures(at=[3])

    assert [opinion.model for opinion in site.settled().models] == ["convnext"]
    assert site.alarm("loose_bolts").active
    assert site.alarm("loose_bolts").stale


def test_the_last_normal_of_a_model_that_stopped_answering_is_not_current(site):
    site.captures(at=[0, 10])
    site.models[0].reply = lambda windows: [None] * len(windows)
    site.captures(at=[20])

    assert site.condition().health == "unknown"
    assert any("convnext" in sentence for sentence in site.condition().cannot_see)


def test_a_clock_that_is_ahead_makes_no_verdict_last_longer(site):
    site.receives(windows(250), at=0)
    assert site.condition().health == "normal"

    site.receives(windows(-DAY, backfill=True), at=100)
    site.waits(until=130)
    assert site.condition().health == "unknown"


def test_one_outage_does_not_lengthen_the_wait_for_the_next(site):
    site.reads(at=[*range(0, 700, 20), DAY, DAY + 20], **COOL)
    site.waits(until=DAY + 5 * MINUTE)

    assert (site.condition().health, site.events) == ("unknown", ["sensor_silent raised"])


def test_one_probe_that_stops_is_missed_and_its_value_is_not_current(site):
    site.reads(at=range(0, 700, 20), **COOL)
    site.reads(at=range(700, 900, 20), load_pu=0.45, temperatures_c={"A": 70.5})

    assert site.settled().temperatures_c == {"A": 70.5}
    assert site.alarm("sensor_silent").evidence.sensors == ["temperature (B)"]


def test_an_asset_with_only_readings_is_normal_and_says_what_it_cannot_see(site):
    site.reads(at=[0], load_pu=0.5)
    assert site.condition().health == "unknown"

    site.reads(at=[10], **COOL)
    assert site.condition().health == "normal"
    assert "no waveform sensor" in site.condition().cannot_see[0]

    site.reads(at=[20], temperatures_c={"A": 200})
    assert (site.condition().health, site.events) == ("unknown", [])
