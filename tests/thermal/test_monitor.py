"""The thermal monitor, on a simulated plant whose physics is not the model's."""

from copy import deepcopy
from dataclasses import replace

import pytest

from benchmarks.thermal.plant import DAY_NS, START_NS, Plant
from benchmarks.thermal.watching import Watch
from coilwatch.thermal.phases import find_phases

FANNED = Plant(thermostat_c=(80, 60), load=lambda day: 1.0)
FAULT_DAY = 16


def later(factors, until=1e9):
    return lambda day: factors if FAULT_DAY <= day < until else (1, 1, 1)


def watch(plant, days=21):
    return Watch().feed(plant.readings(days))


def raised(watched):
    return [(condition, finding.place) for _, condition, finding in watched.raised]


def first_day(watched):
    return (watched.raised[0][0] - START_NS) / DAY_NS


def altered(readings, place, change, from_day=FAULT_DAY):
    for reading in readings:
        if (day := (reading.time_ns - START_NS) / DAY_NS) >= from_day:
            degrees = change(reading.temperatures_c[place], day)
            reading = replace(reading, temperatures_c={**reading.temperatures_c, place: degrees})
        yield reading


@pytest.mark.parametrize(
    "plant",
    [
        replace(FANNED, gaps=0.3),
        replace(FANNED, has_fan_signal=True, row_s=3600, winding_h=3),
        Plant(middle=0.8, unbalance=(1, 0.8, 0.6), row_s=60),
        Plant(places=("B",), has_ambient=False, has_currents=False),
    ],
)
def test_a_healthy_plant_is_predicted_and_raises_nothing(plant):
    watched = watch(plant)

    assert not watched.raised
    assert watched.residuals_k
    assert watched.rms_k < 4


def test_fans_that_cycle_within_a_few_rows_are_found_without_a_signal():
    """Taken for scatter, they would double the tolerance."""
    plant = replace(FANNED, thermostat_c=(85, 65), winding_h=0.7, row_s=3600)

    model = watch(plant, 15).monitor.model

    assert 85 <= model.fans.on_above_c <= 91
    assert model.scatter.common < 4


def test_the_thermostat_is_found_without_a_signal():
    fans = watch(FANNED, 15).monitor.model.fans

    assert 80 <= fans.on_above_c <= 86
    assert 55 <= fans.off_below_c <= 62


def test_a_doubled_load_and_the_fans_first_start_are_learnt_without_an_alarm():
    watched = watch(replace(FANNED, load=lambda day: 0.45 if day < FAULT_DAY else 1.0), 24)

    assert not watched.raised
    assert watched.monitor.model.full_load > 1000
    assert watched.monitor.is_judged


def test_fans_that_ran_throughout_commissioning_may_stop():
    steady = replace(FANNED, thermostat_c=(95, 58), night=0.9, core_rise_k=80)

    watched = watch(replace(steady, load=lambda day: 1.1 if day < FAULT_DAY else 0.5))

    assert not watched.raised


@pytest.mark.parametrize("has_fan_signal", [False, True])
def test_fans_that_stop_are_degraded_cooling(has_fan_signal):
    watched = watch(replace(FANNED, fans=later((0, 0, 0)), has_fan_signal=has_fan_signal))

    assert [condition for condition, _ in raised(watched)] == ["cooling_degraded"]
    assert FAULT_DAY < first_day(watched) < FAULT_DAY + 4


@pytest.mark.parametrize(("place", "cooling"), [("A", (0.6, 1, 1)), ("B", (1, 0.6, 1))])
def test_a_blocked_duct_names_its_winding(place, cooling):
    assert raised(watch(Plant(cooling=later(cooling)))) == [("winding_hotter", place)]


def test_a_fan_that_never_worked_is_found_by_the_outer_phases():
    watched = watch(replace(FANNED, fans=lambda day: (1, 1, 0), night=0.7), 10)

    assert raised(watched) == [("winding_hotter", "C")]


def test_a_smaller_difference_from_the_first_day_is_an_advisory():
    readings = altered(Plant().readings(8), "A", lambda c, day: c + 12, from_day=0)

    assert raised(Watch().feed(readings)) == [("windings_uneven", "A")]


def test_light_load_does_not_clear_a_fault_and_a_repair_does():
    def plant(repaired_day):
        return Plant(
            cooling=later((0.6, 1, 1), repaired_day), load=lambda day: 0.2 if 19 < day < 24 else 0.8
        )

    assert watch(plant(99), 24).present == {("winding_hotter", "A")}
    assert watch(plant(19), 32).present == set()


def test_light_load_does_not_clear_a_fault_where_no_load_is_measured():
    plant = Plant(cooling=lambda day: (0.5, 1, 1), load=lambda day: 0.2 if day > 3 else 0.9)

    watched = Watch().feed(replace(one, currents_a={}) for one in plant.readings(8))

    assert watched.present == {("winding_hotter", "A")}


def test_a_repaired_unit_is_learnt_anew():
    watched = watch(Plant(cooling=lambda day: (0.5,) * 3 if day < FAULT_DAY else (1,) * 3), 36)

    assert not watched.raised
    assert max(abs(k) for _, k in watched.residuals_k[-400:]) < 6


def test_shorted_turns_are_a_fast_rise_within_the_hour():
    watched = watch(Plant(extra_loss=lambda day: 1.5 * (day > FAULT_DAY)), FAULT_DAY + 0.1)

    assert raised(watched)[0] == ("fast_temperature_rise", "A")
    assert first_day(watched) < FAULT_DAY + 1 / 24


def test_a_step_of_load_and_one_wild_value_are_no_fast_rise():
    readings = Plant(load=lambda day: 0.1 if 17 < day < 18.5 else 0.9).readings(20)

    assert not Watch().feed(altered(readings, "A", lambda c, day: c + 60 * (day == 17))).raised


def test_a_stuck_probe_is_a_sensor_fault_and_no_hot_winding():
    readings = list(Plant().readings(20))
    at_peak_c = readings[round(16.6 * 144)].temperatures_c["C"]

    watched = Watch().feed(altered(readings, "C", lambda c, day: at_peak_c, from_day=16.6))

    assert raised(watched) == [("sensor_stuck", "C")]


@pytest.fixture(scope="module")
def commissioned():
    """A monitor, and the two days of readings that follow, from one night on."""
    readings = list(Plant().readings(FAULT_DAY + 2))
    return Watch().feed(readings[: FAULT_DAY * 144]), readings[FAULT_DAY * 144 :]


ZEROS = dict.fromkeys("ABC", 0.0)
OUTAGES = {
    "zeros": lambda now, _: replace(now, temperatures_c=ZEROS, currents_a=ZEROS, ambient_c=0.0),
    "a probe at zero": lambda now, _: replace(now, temperatures_c={**now.temperatures_c, "A": 0}),
    "the meter at zero": lambda now, _: replace(now, currents_a=ZEROS),
    "a current at zero": lambda now, _: replace(now, currents_a={**now.currents_a, "C": 0.0}),
    "a frozen meter": lambda now, first: replace(now, currents_a=first.currents_a),
    "a frozen row": lambda now, first: replace(first, time_ns=now.time_ns),
    "ambient at its least": lambda now, _: replace(now, ambient_c=-40.0),
}


@pytest.mark.parametrize("logged", OUTAGES.values(), ids=OUTAGES)
def test_what_a_logger_writes_in_an_outage_is_no_hot_winding(commissioned, logged):
    watched, readings = deepcopy(commissioned[0]), commissioned[1]

    watched.feed([logged(one, readings[0]) for one in readings[:96]] + readings[96:])

    assert {condition for condition, _ in raised(watched)} <= {"sensor_stuck"}
    assert watched.monitor.is_judged


def test_a_frozen_meter_excuses_no_new_height(commissioned):
    watched, readings = deepcopy(commissioned[0]), commissioned[1]
    frozen = (OUTAGES["a frozen meter"](one, readings[0]) for one in readings)

    watched.feed(
        replace(one, temperatures_c={p: c + 35 for p, c in one.temperatures_c.items()})
        for one in frozen
    )

    assert "cooling_degraded" in dict(raised(watched))


def test_a_probe_that_falls_out_is_a_sensor_fault_until_it_is_put_back(commissioned):
    watched, readings = deepcopy(commissioned[0]), commissioned[1]

    watched.feed([*altered(readings[:144], "A", lambda c, day: c / 5), *readings[144:]])

    assert raised(watched) == [("sensor_stuck", "A")]
    assert not watched.present


def test_one_reading_a_day_shows_a_hot_phase():
    at_noon = list(Plant().readings(8))[84::144]

    watched = Watch().feed(altered(at_noon, "C", lambda c, day: c + 35, from_day=0))

    assert raised(watched) == [("winding_hotter", "C")]


@pytest.mark.parametrize(
    ("names", "phases"),
    [
        (("w3_c", "w1_c", "w2_c", "w4_c"), [("w1_c", "w2_c", "w3_c")]),
        (("Phase B", "Phase R", "Phase Y", "core"), [("Phase R", "Phase Y", "Phase B")]),
        (("left", "middle", "right"), [("left", "middle", "right")]),
        (("top", "middle", "bottom"), []),
        (tuple(f"probe{n}" for n in range(1, 7)), []),
    ],
)
def test_phases_are_found_by_name(names, phases):
    assert list(find_phases(names)) == phases
