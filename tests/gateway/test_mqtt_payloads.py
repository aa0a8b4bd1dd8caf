"""What an MQTT message may hold."""

import json
from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.signals.readings import Reading
from coilwatch_gateway.inputs.mqtt_payloads import FORMS, MAX_PAYLOAD_BYTES, read_payload
from tests.gateway.past_limits import block
from tests.gateway.rig import SOURCES, as_json, hum
from tests.gateway.test_readings import WHOLE

BURST = as_json(hum())


def read(form, payload):
    return read_payload("T1", form, json.dumps(payload).encode())


@pytest.mark.parametrize(
    "when", [1_767_225_600.25, 1_767_225_600_250, "2026-01-01T01:00:00.25+01:00"]
)
def test_a_time_is_in_seconds_or_milliseconds_or_a_date_with_its_zone(when):
    (reading,) = read("reading", {"time": when, "voltage_pu": 1})

    assert reading.time_ns == 1_767_225_600_250_000_000


def test_a_burst_is_the_same_capture_when_sent_again_but_not_from_another_sensor():
    other = as_json(hum(sources=SOURCES[:1])) | {"time": BURST["time"]}
    first, again, beside = (read("burst", b)[0].capture.key for b in (BURST, BURST, other))

    assert first == again != beside


def test_null_is_a_missing_sample():
    burst = as_json(hum(sources=SOURCES[1:]))
    burst["sources"][0]["channels"][0]["samples"][7] = None

    (only,) = read("burst", burst)

    assert np.flatnonzero(np.isnan(only.samples)).tolist() == [7]


def with_source(**changes):
    return BURST | {"sources": [BURST["sources"][0] | changes]}


@pytest.mark.parametrize(
    ("form", "payload", "words"),
    [
        ("reading", {"load_pu": 1}, "time: Field required"),
        ("reading", {"time": "2026-01-01T00:00:00", "load_pu": 1}, "timezone"),
        ("reading", {"time": 1.8e9}, "holds no value"),
        ("reading", {"time": 1.8e9, "load_pu": float("nan")}, "per unit"),
        ("reading", {"time": 1.8e9, "load_pu": 1, "version": 2}, "version"),
        ("reading", {"time": 1.8e9, "load_pu": 1, "Back_fill": True}, "'Back_fill' is no field"),
        ("reading", {"time": 1.8e9, "load_pu": 1, "note": "x" * 2**16}, "65536 bytes"),
        ("burst", BURST | {"line_hz": 0}, "50 or 60"),
        ("burst", BURST | {"sources": BURST["sources"][:1] * 2}, "two sources of one kind"),
        ("burst", with_source(kind="smell"), "sources.0.kind"),
        ("burst", with_source(rate_hz=0), "sampled at 0 Hz"),
        ("burst", with_source(channels=[{"samples": [1, 2]}]), "Record for longer"),
        ("burst", with_source(channels=[{"samples": [1, 2]}, {"samples": [1]}]), "in length"),
        ("burst", with_source(channels=[{"samples": ["x"]}]), "channels.0.samples.0"),
        ("burst", "x" * MAX_PAYLOAD_BYTES, "send a shorter burst"),
        ("push", {"time": 1.8e9}, "JSON goes to burst or reading"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_payload_is_refused_with_its_cause(form, payload, words):
    with pytest.raises(BadInputError, match=words):
        read(form, payload)


def test_a_message_may_name_only_its_topics_asset():
    with pytest.raises(BadInputError, match="its topic is not"):
        read_payload("T1", "push", block(asset="T2").SerializeToString())


@given(st.sampled_from(list(FORMS)), st.lists(st.tuples(st.integers(0, 150), st.integers(0, 255))))
def test_a_damaged_payload_gives_items_or_a_refusal(form, damage):
    whole = {
        "push": block(asset="T1").SerializeToString(),
        "burst": json.dumps(BURST).encode(),
        "reading": json.dumps({"time": 1.8e9, "temperatures_c": {"A": 80}}).encode(),
    }
    payload = bytearray(whole[form])
    for place, value in damage[:3]:
        payload[place % len(payload)] = value
    try:
        items = read_payload("T1", form, bytes(payload))
    except BadInputError:
        assert damage
    else:
        assert {item.asset for item in items} == {"T1"}


def test_a_json_reading_carries_every_quantity():
    (reading,) = read("reading", {"time": 1.8e9, **WHOLE})

    assert reading == Reading("T1", 18 * 10**17, **WHOLE)


@pytest.mark.parametrize("broken", [None, "Err", float("nan"), []])
def test_a_probe_without_a_number_is_broken(broken):
    probes = {"temperatures_c": {"A": 190, "B": broken}, "ambient_c": broken}

    (reading,) = read("reading", {"time": 1.8e9, **probes})

    assert reading.temperatures_c["A"] == 190
    assert isnan(reading.temperatures_c["B"])
    assert isnan(reading.ambient_c)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"load_pu": 80}, "give it per unit"),
        ({"load_pu": "80 %"}, "load_pu: Input should be a valid number"),
        ({"load": 0.8}, "'load' is no field; the fields are"),
        ({"asset": "T2"}, "'asset' is no field"),
        ({"fans_on": "stage 2"}, "fans_on"),
        ({"currents_a": [1, 2, 3]}, "by its place"),
        ({"currents_a": {"A": None}}, "currents_a at 'A'"),
    ],
)
def test_a_bad_field_costs_no_other(bad, words):
    (reading,) = read("reading", {"time": 1.8e9, "temperatures_c": {"A": 190}, **bad})

    assert (reading.asset, reading.quantities) == ("T1", ["temperatures_c"])
    assert words in reading.complaint


def test_bursts_from_a_stopped_clock_are_different_captures():
    later = as_json(hum(seed=1)) | {"time": BURST["time"]}

    assert read("burst", BURST)[0].capture.key != read("burst", later)[0].capture.key
