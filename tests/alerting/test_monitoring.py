import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import Nameplate
from coilwatch.schema.trends import Trend
from coilwatch.signals.quality import Defect
from coilwatch.signals.sources import Kind
from coilwatch_alerting.rules.policy import Policy

HOUR, DAY = 3600, 86_400


@pytest.mark.parametrize(
    ("defect", "condition"),
    [
        (Defect.FLAT, "sensor_dead"),
        (Defect.MISSING, "sensor_dead"),
        (Defect.CLIPPED, "sensor_clipped"),
    ],
)
def test_a_bad_sensor_is_a_monitoring_alarm_and_no_fault(t1, defect, condition):
    t1.receives("normal", at=range(5), defects={Kind.ULTRASOUND: defect})
    alarm = t1.alarm(condition)
    assert (alarm.category, alarm.evidence.sensors) == ("monitoring", ["ultrasound"])
    assert t1.condition.health == "normal"

    t1.commands("acknowledge", condition)
    t1.receives("normal", at=range(5, 15))
    assert [alert.event for alert in t1.alerts] == ["raised", "acknowledged", "cleared", "closed"]


@pytest.mark.parametrize(
    ("cadence", "in_a_row"), [(30, 1), (HOUR, 1), (DAY, 1), (HOUR, 4), (DAY, 4)]
)
def test_a_sensor_is_silent_only_by_its_own_cadence(t1, cadence, in_a_row):
    for report in range(24):
        t1.waits(until=report * cadence - 1)
        t1.receives("normal", at=[report * cadence + 5 * n for n in range(in_a_row)])
    t1.waits(until=t1.now + 2.5 * cadence)
    assert t1.events == []

    t1.waits(until=t1.now + 2 * cadence)
    assert (t1.events, t1.condition.health) == (["sensor_silent raised"], "unknown")
    t1.receives("normal", at=[t1.now])
    t1.waits(until=t1.now + 1)
    assert t1.events[-1] == "sensor_silent cleared"


def test_a_stated_cadence_counts_from_the_first_report_but_not_behind_a_backlog(t1):
    t1.policy = Policy(cadence_s=60)
    t1.receives("normal", at=[0])
    t1.waits(until=200, caught_up=False)
    assert t1.events == []

    t1.waits(until=200)
    assert t1.events == ["sensor_silent raised"]


def test_closing_a_silence_stops_the_wait_for_that_sensor_alone(t1):
    t1.policy = Policy(cadence_s=60)
    t1.receives("normal", at=[0])
    t1.receives("normal", at=[190], kinds=[Kind.VIBRATION])
    t1.waits(until=200)
    t1.commands("close", "sensor_silent")
    t1.waits(until=300)
    assert t1.condition.alarms == []

    t1.waits(until=400)
    assert t1.alarm("sensor_silent").evidence.sensors == ["vibration"]


@pytest.mark.parametrize(
    ("insulation_class", "degrees", "conditions"),
    [
        ("F", 134, []),
        ("F", 135, ["winding_hot"]),
        ("F", 145, ["winding_hot", "winding_overheated"]),
        ("H", 156, []),
        ("B", 120, ["winding_hot", "winding_overheated"]),
        ("F", 3276.7, ["sensor_dead"]),
    ],
)
def test_temperature_limits_follow_the_insulation_class(t1, insulation_class, degrees, conditions):
    t1.policy = Policy(nameplate=Nameplate(insulation_class=insulation_class))
    t1.reads(at=[0, 0], temperatures_c={"A": 90, "B": degrees})
    assert t1.events == []

    t1.reads(at=range(1, 6), temperatures_c={"A": 90, "B": degrees})
    assert t1.events == [f"{condition} raised" for condition in conditions]


def test_a_temperature_alarm_clears_five_kelvin_below_its_limit(t1):
    t1.reads(at=[0, 1], temperatures_c={"A": 140})
    t1.reads(at=range(2, 10), temperatures_c={"A": 132})
    assert t1.alarm("winding_hot").evidence.temperatures_c == {"A": 140}
    assert t1.alarm("winding_hot").active

    t1.reads(at=[10, 11, 12], temperatures_c={"A": 129})
    assert t1.events == ["winding_hot raised", "winding_hot cleared"]


def test_only_a_lasting_load_above_the_rating_is_an_overload(t1):
    t1.reads(at=range(0, 540, 60), load_pu=1.5)
    t1.reads(at=[540], load_pu=0.8)
    t1.reads(at=range(600, 1200, 60), load_pu=1.2)
    assert t1.events == []

    t1.reads(at=[1200, 1260], load_pu=1.2)
    assert t1.events == ["overload raised"]


def test_each_hour_is_summed_into_one_trend_and_the_last_is_not_lost(t1):
    t1.reads(at=[0], load_pu=0.4)
    t1.reads(at=[1800], load_pu=0.8, temperatures_c={"A": 70, "B": 80})
    t1.reads(at=[HOUR], load_pu=0.5)
    t1.waits(until=2 * HOUR + 1)

    first, second = map(Trend.from_bytes, t1.values(topics.TRENDS))
    assert (first.means["load_pu"], first.means["temperature_c"]) == pytest.approx((0.6, 80))
    assert (second.means, (second.hour - first.hour).seconds) == ({"load_pu": 0.5}, HOUR)
