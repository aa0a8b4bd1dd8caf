import numpy as np
import pytest

from coilwatch.baseline.detector import ABNORMAL_CHANGE, Baseline, Commissioning, OperatingReadings
from coilwatch.baseline.recordings import compare, learn
from coilwatch.features.condition_indicators import measure
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.state import RUNNING_EVENTS
from coilwatch_lab.simulator.wide.events import during
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.operation import START_S, Operation
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.simulator.wide.unit import make_wide_unit
from tests.baseline.hums import hum, recorded

ONE_ACCELEROMETER = Layout("single", flux=False, ultrasound=False)
LAYOUTS = [Layout(), ONE_ACCELEROMETER, Layout("per_phase", flux=False), Layout("triaxial")]
sites = pytest.mark.parametrize(
    ("layout", "readings"), [(layout, sent) for layout in LAYOUTS for sent in (True, False)]
)


@sites
@pytest.mark.parametrize(
    "state",
    [
        {"load": 1.0, "temperature": 120, "voltage": 0.96},
        {"load": 0.1, "temperature": -5, "voltage": 1.05},
        *({"load": 0.9, "event": event} for event in RUNNING_EVENTS),
    ],
    ids=str,
)
def test_what_was_never_seen_but_is_healthy_is_no_fault(commissioned, layout, readings, state):
    found = commissioned(layout, readings).sees(**state)

    assert found.label in ("normal", *found.advisories)
    assert found.fault_score < 1


@sites
def test_inrush_and_switching_off_are_neither_normal_nor_faults(commissioned, layout, readings):
    site = commissioned(layout, readings)

    assert site.sees(event="switching_off", event_age_s=60).label == "de_energised"
    assert site.sees(event="inrush", event_age_s=0.02).label in ("transient", "dc_bias")


@pytest.mark.parametrize("readings", [True, False])
@pytest.mark.parametrize(
    ("fault", "channel"),
    [
        ("short_middle", "flux_middle"),
        ("short_lower", "flux_"),
        ("axial_deformation", "flux_top"),
        ("loose_bolts", "vibration_"),
        ("arc", ""),
    ],
)
def test_a_fault_is_named_with_its_channel(commissioned, readings, fault, channel):
    found = commissioned(sends_readings=readings).sees(fault, load=0.55, temperature=45)

    assert found.label == ABNORMAL_CHANGE
    assert found.score > 1
    assert found.causes[0] == fault
    assert channel in found.departures[0].channel


def test_a_loose_winding_that_moves_a_resonance_onto_a_line_is_named(new_site):
    site = new_site(Layout(ultrasound=False), seed=103)
    site.runs(30)

    assert site.sees("loose_winding", load=0.55, temperature=45).causes[0] == "loose_winding"


@pytest.mark.parametrize("event", ["rain", "fans", "harmonic_load", "dc_bias"])
@pytest.mark.parametrize("fault", ["arc", "short_lower"])
def test_a_healthy_event_hides_no_grave_fault(commissioned, event, fault):
    assert fault in commissioned().sees(fault, event=event).causes


def test_a_load_reading_lets_one_accelerometer_see_more_hum_than_the_load_explains(commissioned):
    blind, told = (commissioned(ONE_ACCELEROMETER, sent) for sent in (False, True))

    louder, reading = told.indicators(load=0.95), OperatingReadings(load=0.4)

    assert told.is_told(louder, reading).label == ABNORMAL_CHANGE
    assert blind.is_told(louder, reading).fault_score < 1


@pytest.mark.parametrize(
    "sent",
    [
        OperatingReadings(),
        OperatingReadings(voltage=1.0),
        OperatingReadings(load=float("nan"), temperature=1e9),
    ],
    ids=str,
)
def test_readings_that_stop_or_go_wild_are_done_without(commissioned, sent):
    site = commissioned(ONE_ACCELEROMETER, sends_readings=True)

    assert site.is_told(site.indicators(load=0.6), sent).label == "normal"


def test_a_dead_source_leaves_the_others_watching(commissioned):
    site = commissioned()

    assert site.sees(load=0.6, without=["flux"]).label == "normal"
    assert site.sees("arc", without=["flux", "vibration"]).causes == ("arc",)
    assert site.sees(without=["flux", "vibration", "ultrasound"]).label == "unknown"


def test_an_accelerometer_that_fell_off_does_not_hide_a_short(commissioned):
    site = commissioned()
    silent = site.indicators(event="switching_off", event_age_s=60)
    fallen = {name: value for name, value in silent.items() if name.startswith("vibration")}

    assert site.is_told(site.indicators("short_lower") | fallen).label == ABNORMAL_CHANGE
    assert site.is_told(site.indicators() | fallen).label == "unknown"
    assert site.is_told(fallen).label == "de_energised"
    beside_a_load = site.is_told(fallen, OperatingReadings(load=0.45))
    assert (beside_a_load.label, beside_a_load.advisories) == ("unknown", ("sensor_detached",))


def test_the_expected_spectrum_follows_the_load(commissioned):
    site = commissioned()
    seen = site.indicators(load=0.8, temperature=70)

    spectra = {s.channel: s for s in site.is_told(seen).expected_spectra}

    hum = next(spectrum for channel, spectrum in spectra.items() if "vibration" in channel)
    assert hum.amplitudes[1] == pytest.approx(seen[f"vibration/{hum.channel}/2f"], rel=0.2)
    assert spectra["flux_top"].amplitudes[0] == pytest.approx(seen["flux/flux_top/1f"], rel=0.01)


def measured(seed, gain, gain_4f=1):
    return measure(next(recorded(hum(seed, {2: 8 * gain, 4: gain_4f})).windows()))


def metered():
    baseline = Baseline()
    for n in range(40):
        load = 0.4 + n / 100
        readings = OperatingReadings(load, 1.0, 60, unbalance=0.02, lag=20)
        baseline.observe(measured(n, 1 + load), readings, n, Commissioning(0, 40))
    return baseline


@pytest.mark.parametrize(
    ("supply", "label"),
    [
        ({"lag": 21, "unbalance": 0.03}, "abnormal_change"),
        ({"lag": 55, "unbalance": 0.03}, "normal"),
        ({"lag": 21, "unbalance": 0.3}, "normal"),
        ({}, "hum_change"),
    ],
)
def test_a_rise_of_2f_at_a_known_load_is_a_fault_only_on_the_same_supply(supply, label):
    baseline = metered()

    now = OperatingReadings(0.6, 1.0, **supply)
    assert baseline.judge(measured(99, 1.6), now).label == "normal"
    assert baseline.judge(measured(99, 1.6 * 1.7), now).label == label


def test_the_2f_line_is_held_more_closely_at_a_temperature_that_was_learnt():
    baseline, louder = metered(), measured(99, 1.6 * 1.55)

    usual, hot = (
        baseline.judge(louder, OperatingReadings(0.6, 1.0, c, 0.02, 20)) for c in (60, 95)
    )

    assert hot.fault_score < 1 < usual.fault_score


def test_a_third_harmonic_in_the_load_which_raises_2f_and_4f_is_no_fault():
    found = metered().judge(measured(99, 1.6 * 1.5, 15), OperatingReadings(0.6, 1.0, 60, 0.02, 20))

    assert found.label == "hum_change"


@pytest.mark.parametrize(("seed", "event"), [(31, "capacitor_bank"), (51, "paralleling")])
def test_another_power_factor_at_light_load_is_no_deformation(seed, event):
    unit = make_wide_unit(seed, "modal", SensorSet("single", 3200, flux=True))
    times_s = START_S + 3 * 3600 * np.arange(64)
    baseline = learn(observe(unit, unit.duty.at(time_s)).recording for time_s in times_s)
    lightest = sorted(map(unit.duty.at, times_s), key=lambda operation: operation.load)[:5]

    found = [compare(observe(unit, during(event, unit, o)).recording, baseline) for o in lightest]

    # At the very lightest, half of the flux may be stray field, and is not judged.
    assert {one.label for one in found} - {"unknown"} == {"flow_change"}


def test_the_flux_of_an_idle_unit_whose_usual_load_is_light_is_not_judged():
    unit = make_wide_unit(201, "modal", SensorSet("single", 3200, flux=True))

    def at(load, fault=None):
        operation = Operation(START_S + round(1e4 * load), load, lag=np.pi + 0.3)
        return observe(unit, operation, fault).recording

    baseline = learn(map(at, np.geomspace(0.06, 0.3, 40).tolist()))

    assert compare(at(0), baseline).label == "unknown"
    assert compare(at(0, Fault("short_lower")), baseline).label == "abnormal_change"
