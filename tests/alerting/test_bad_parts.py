"""A bad field, probe, channel, model, detector or stored key spoils only itself."""

import json
from base64 import b64decode
from dataclasses import replace
from math import nan

import pytest

from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.quality import Defect
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch.signals.windows import PartialSignal
from coilwatch_alerting.handlers import baselines, thermal
from tests.alerting.partition import ACCELEROMETER, HOUR, Model, Partition, windows

HOT = ["winding_hot raised", "winding_overheated raised"]
MICROPHONE = Source(Kind.ULTRASOUND, 192_000, (Channel(),))


def spoilt(window, kind, defects):
    signals = dict(window.signals)
    partial = {kind: PartialSignal(signals.pop(kind), defects)}
    return replace(
        window, signals=signals, defects={kind: max(filter(None, defects))}, partial=partial
    )


@pytest.mark.parametrize(
    ("beside", "sensor"),
    [
        ({"temperatures_c": {"A": nan, "B": 190}}, "temperature (A)"),
        ({"temperatures_c": {"A": 3276.7, "B": 190}}, "temperature (A)"),
        ({"temperatures_c": {"B": 190}, "load_pu": 80}, "load"),
        ({"temperatures_c": {"B": 190}, "ambient_c": nan}, "ambient"),
    ],
)
def test_a_broken_value_is_reported_and_the_hot_probe_beside_it_alarms(site, beside, sensor):
    site.reads(at=[0, 10], **beside)
    site.restart()
    assert site.events == [*HOT, "sensor_dead raised"]
    assert site.alarm("sensor_dead").evidence.sensors == [sensor]

    site.reads(at=[20, 30, 40], temperatures_c={"A": 90, "B": 190}, load_pu=0.8, ambient_c=20)
    assert site.events[3:] == ["sensor_dead cleared"]


def test_every_broken_probe_is_named(site):
    site.reads(at=[0, 10], temperatures_c={"A": nan, "B": 90, "C": nan})

    summary = site.alarm("sensor_dead").evidence.summary
    assert summary.endswith("temperature (C), which gives no value. Also: temperature (A).")


def test_a_jump_to_the_top_of_a_relays_range_is_a_broken_probe_until_it_lasts(site):
    site.reads(at=[0], temperatures_c={"A": 45, "B": 46})
    site.reads(at=range(900, 3 * HOUR, 900), temperatures_c={"A": 250, "B": 46})
    assert (site.events, site.condition().health) == (["sensor_dead raised"], "unknown")

    site.reads(at=range(3 * HOUR, 7 * HOUR, 900), temperatures_c={"A": 250, "B": 46})
    assert site.alarm("winding_overheated").active


@pytest.mark.parametrize("then", [{"A": 275, "B": 46}, {"A": 240, "B": 136}])
def test_a_jump_is_believed_if_it_climbs_or_a_neighbour_is_hot(site, then):
    site.reads(at=[0], temperatures_c={"A": 45, "B": 46})
    site.reads(at=[60], temperatures_c={"A": 240, "B": 46})
    site.reads(at=[120, 180], temperatures_c=then)

    assert site.alarm("winding_overheated").active


def test_a_dead_channel_is_named(site):
    triaxial = Source(Kind.VIBRATION, 25_600, tuple(map(Channel, "xyz")))
    for time in range(3):
        (window,) = windows(time, (triaxial,))
        site.receives([spoilt(window, Kind.VIBRATION, (None, Defect.FLAT, None))], at=time + 1)

    assert site.alarm("sensor_dead").evidence.summary.endswith("vibration, y is flat.")


def test_an_arc_that_clips_alarms_and_no_other_sensor_clears_it(site):
    arc = Prediction("convnext", "v1", "arc", 0.8, {}, {Kind.ULTRASOUND: 1.0})
    site.models[0].reply = lambda _: [arc]
    for time in range(20):
        (window,) = windows(time, (ACCELEROMETER, MICROPHONE))
        site.receives([spoilt(window, Kind.ULTRASOUND, (Defect.CLIPPED,))], at=time + 1)
        if time == 2:
            site.models[0].reply = None

    assert site.events == ["sensor_clipped raised", "arc raised"]


@pytest.mark.parametrize(
    ("label", "events"),
    [
        ("winding_hot", ["winding_hot raised"]),
        ("abnormal_change", ["abnormal_change raised"]),
        ("sensor_silent", []),
        ("test", []),
    ],
)
def test_a_model_may_use_the_name_of_any_condition(site, label, events):
    site.models[0].label = label
    site.captures(at=range(5))
    site.waits(until=5)

    assert (site.events, site.dead_letters) == (events, [])


@pytest.mark.parametrize(
    "reply",
    [
        lambda windows: [],
        lambda windows: [Prediction("odd", "v1", "normal", 1)] * (len(windows) + 1),
        lambda windows: [Prediction("odd", "v1", "", 1)],
        lambda windows: [Prediction("odd", "v1", "x" * 10**7, 1)],
        lambda windows: [Prediction("odd", "v1", "normal", nan)],
        lambda windows: 1 / 0,
    ],
    ids=["short", "long", "no label", "huge label", "nan", "raises"],
)
def test_an_odd_reply_costs_only_that_models_verdict(reply):
    site = Partition(models=[Model("odd"), Model("convnext", "arc")])
    site.models[0].reply = reply
    site.captures(at=range(3))
    site.restart()

    assert site.events == ["arc raised"]
    assert site.settled().not_judged == {"odd": 3}


def test_a_detector_that_raises_is_reported_and_the_others_still_alarm(site, monkeypatch):
    monkeypatch.setattr(baselines, "on_ballot", lambda *_: 1 / 0)
    monkeypatch.setattr(thermal, "on_reading", lambda *_: 1 / 0)
    site.models[0].label = "arc"
    site.captures(at=range(3))
    site.reads(at=[3, 4], temperatures_c={"A": 200})

    assert site.events == ["data_refused raised", "arc raised", *HOT]
    assert ["ZeroDivisionError" in letter.reason for letter in site.dead_letters] == [True] * 5


def test_an_unreadable_baseline_is_set_aside_and_learnt_again(site):
    site.captures(at=[0])
    (key,) = [key for key in site.stored if b"\0baseline\0" in key]
    site.stored[key] = b"{damaged"
    site.restart()
    site.captures(at=[10, 20])

    assert site.events == ["data_lost raised"]
    assert [b64decode(letter.value_base64) for letter in site.dead_letters] == [b"{damaged"]
    assert site.stored[key] != b"{damaged"


@pytest.mark.parametrize("damage", [{"debouncer": 7}, {"renamed": {}}, {"version": 99}])
def test_one_unreadable_field_of_the_state_costs_no_incident(site, damage):
    site.reads(at=[0, 10], temperatures_c={"A": 140})
    site.stored[b"T1"] = json.dumps(json.loads(site.stored[b"T1"]) | damage).encode()
    site.restart()

    assert [alarm.condition for alarm in site.settled().alarms] == ["winding_hot", "data_lost"]
    assert next(iter(damage)) in site.dead_letters[0].reason
    assert [alert.sequence for alert in site.alerts] == [1, 2]


@pytest.mark.parametrize("value", [b"\xff", b"[]", b'{"version": 1}', b'{"version": []}'])
def test_an_unreadable_state_stops_no_asset_and_reuses_no_sequence(site, value):
    site.reads(at=[0, 10], temperatures_c={"A": 140})
    site.stored |= {b"T1": value, b"\xff\0": value}
    site.restart()
    site.waits(until=15)
    site.reads(at=[20, 30], temperatures_c={"A": 140})

    assert site.events == ["winding_hot raised", "data_lost raised", "winding_hot raised"]
    first, second, third = (alert.sequence for alert in site.alerts)
    assert first < second < third
