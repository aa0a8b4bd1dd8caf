import pytest

from coilwatch.schema.alarms import Evidence, Nameplate
from coilwatch_alerting.handlers.votes import set_condition
from coilwatch_alerting.rules.limits import IndicatorLimit, temperature_limits_c
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import Partition, ns


@pytest.mark.parametrize(
    ("nameplate", "limits_c"),
    [
        ({}, [135, 145]),
        ({"insulation_class": "H"}, [160, 170]),
        ({"relay_alarm_c": 120, "relay_trip_c": 140}, [115, 135]),
        ({"relay_trip_c": 130}, [120, 125]),
        ({"relay_alarm_c": 170, "relay_trip_c": 180}, [150, 155]),
    ],
)
def test_the_limits_warn_before_the_relay_and_never_pass_the_class(nameplate, limits_c):
    assert list(temperature_limits_c(Nameplate(**nameplate)).values()) == limits_c


def test_a_heat_alarm_states_its_limit_and_stays_fresh_just_below_it(site):
    site.reads(at=[0, 10], temperatures_c={"A": 90, "B": 138})
    site.reads(at=range(20, 400, 20), temperatures_c={"A": 90, "B": 132})
    site.waits(until=400)

    alarm = site.alarm("winding_hot")
    assert alarm.evidence.summary.endswith("138 °C at B, against 135 °C for class F.")
    assert (alarm.active, alarm.stale) == (True, False)


@pytest.mark.parametrize("volts", [400, 231], ids=["between phases", "to neutral"])
def test_currents_and_voltages_are_set_against_the_ratings(volts):
    site = Partition(Fleet(Policy(nameplate=Nameplate(rated_current_a=1000, rated_voltage_v=400))))
    site.reads(at=range(0, 720, 60), currents_a={"A": 900, "B": 1200}, voltages_v={"A": volts})

    assert site.events == ["overload raised"]
    assert site.condition().load_pu == 1.2
    assert site.condition().voltage_pu == pytest.approx(1, abs=0.01)


def test_currents_with_no_rating_are_said_to_show_no_overload(site):
    site.reads(at=[0], currents_a={"A": 900}, temperatures_c={"A": 70})

    assert any("rated current" in sentence for sentence in site.condition().cannot_see)


def test_a_sites_limit_alarms_from_the_first_day_and_a_mistyped_one_is_named():
    limits = IndicatorLimit("Vibration/*/2f", True, 2), IndicatorLimit("vibraton/*", True, 1)
    site = Partition(Fleet(Policy(limits=limits)))
    site.captures(at=range(5))
    site.captures(at=range(5, 8), hum=4)
    assert site.events == ["indicator_limit raised"]
    assert "vibration/z/2f is" in site.alarm("indicator_limit").evidence.summary
    assert [s for s in site.condition().cannot_see if "limit" in s] == [
        "The limit on vibraton/*: no indicator has had that name."
    ]

    site.captures(at=range(8, 18))
    assert site.events[-1] == "indicator_limit cleared"


def test_an_advisory_puts_a_normal_unit_on_the_watch_list(site):
    site.captures(at=[0])
    asset = site.alerting.store.asset("T1")
    set_condition(asset, "drift", Evidence(summary="Drifting."), ns(0), ns(0))
    site.captures(at=[10])

    condition = site.condition()
    assert (condition.health, condition.watch_list) == ("normal", True)
    assert site.alarm("drift").is_advisory
