"""What is taken and what is refused, with no process or socket."""

import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import check_closed
from coilwatch_gateway.inputs.mqtt import MqttSettings, locate_broker
from coilwatch_gateway.inputs.mqtt_payloads import FORMS, MAX_PAYLOAD_BYTES, read_payload
from coilwatch_gateway.rate_limit import Limits, RateLimiter
from coilwatch_gateway.validation import admit
from tests.gateway.past_limits import PAST_A_LIMIT, block
from tests.gateway.rig import SOURCES, as_json, hum

BURST = as_json(hum())


def read(form, payload):
    return read_payload("T1", form, json.dumps(payload).encode())


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_request_past_a_limit_is_set_aside(limit):
    make, words = PAST_A_LIMIT[limit]
    output, refusal = admit(make(), time.time_ns())

    assert words in refusal
    assert output.topic == topics.DEAD_LETTERS


def test_a_request_at_every_limit_is_taken():
    request = block(200_000, "T" * 128, 2_000_000, 16, ahead_s=299, duration_s=7 * 86_400)
    output, refusal = admit(request, time.time_ns())

    assert (refusal, output.topic, output.key) == ("", topics.SAMPLES, b"T" * 128)


def test_an_asset_over_its_throughput_waits_and_no_other_does():
    limiter = RateLimiter(Limits(asset_mb_per_s=1))

    assert limiter.charge("fast", 10_000_000, now_s=0) == 0
    assert limiter.charge("fast", 2_000_000, now_s=0) == 2
    assert limiter.charge("other", 1_000_000, now_s=0) == 0
    assert limiter.charge("fast", 1_000_000, now_s=3) == 0


def test_a_new_asset_takes_the_place_of_one_that_was_silent_for_an_hour():
    limiter = RateLimiter(Limits(assets=2))
    for now_s, asset in enumerate(["A", "B", "A"]):
        limiter.charge(asset, 1, now_s)

    with pytest.raises(BadInputError, match="limit of 2 assets"):
        limiter.charge("C", 1, now_s=3600)
    assert limiter.charge("C", 1, now_s=3601.5) == 0
    with pytest.raises(BadInputError, match="'B' is new"):
        limiter.charge("B", 1, now_s=3601.5)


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


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "gateway.example", "127.example"])
def test_an_address_off_loopback_is_refused(host):
    with pytest.raises(BadInputError, match="--open-to-anyone"):
        check_closed(Address(host, 19050), None, False, "write")
    for loopback in ("127.0.0.1", "::1", "localhost"):
        check_closed(Address(loopback, 19050), None, False, "write")


@pytest.mark.parametrize(
    "url",
    ["mqtt://me:s3cret@broker", "mqtt://me:s3cret", "s3cret:1883", "http://s3cret", "mqtt://"],
)
def test_a_bad_mqtt_url_is_refused_without_being_repeated(url):
    with pytest.raises(BadInputError, match="--mqtt") as refusal:
        locate_broker(url, Tls())

    assert "s3cret" not in str(refusal.value)


def test_the_command_asks_for_plain_words_to_listen_off_loopback(coilwatch, tmp_path):
    # The missing map stops it either way, before it opens any socket.
    command = "serve", "gateway", "--listen", "0.0.0.0:0", "--modbus", tmp_path / "missing.csv"

    assert "--open-to-anyone" in coilwatch(*command, status=2).stderr
    assert "missing.csv" in coilwatch(*command, "--open-to-anyone", status=2).stderr


def test_mqtt_settings(tmp_path):
    broker, tls = locate_broker("mqtts://localhost", Tls())

    assert (broker, tls.check_hostname) == (Address("localhost", 8883), True)
    assert "s3cret" not in repr(MqttSettings(broker, "site", "id", tls, "me", "s3cret"))
    with pytest.raises(BadInputError, match="no effect without TLS"):
        locate_broker("mqtt://localhost", Tls(ca=tmp_path / "ca.pem"))
    with pytest.raises(BadInputError, match="no readable PEM"):
        locate_broker("mqtts://localhost", Tls(ca=tmp_path / "ca.pem"))
    with pytest.raises(BadInputError, match="--mqtt-topic"):
        MqttSettings(broker, "site/#", "id")
