"""Every way in, against Kafka, Mosquitto and the windowing service."""

import json
import time
from base64 import b64decode
from dataclasses import replace
from queue import Queue

import grpc
import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from coilwatch.files import write_recording
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf, topics
from coilwatch.serving.rpc import CHANNEL_OPTIONS
from coilwatch.signals.readings import Reading
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.deployment import PATIENCE_S, eventually
from tests.gateway.past_limits import PAST_A_LIMIT
from tests.gateway.rig import (
    SOURCES,
    Gateway,
    as_json,
    assert_same_signals,
    blocks_of,
    hum,
    run_sender,
    samples_of,
    windows_of,
)


def letters_of(site, asset):
    records = site.deployment.records(topics.DEAD_LETTERS)
    return [json.loads(record.value) for record in records if record.key == asset.encode()]


def test_one_recording_gives_the_same_windows_by_every_way_in(site, coilwatch, tmp_path):
    recording = record(make_unit(1), State(), 0.7, 0)
    write_recording(recording, tmp_path / "recording")
    cluster = site.deployment.cluster

    site.gateway.push(blocks_of(recording, "by-grpc", 0.07))
    requests = map(protobuf.write_request, blocks_of(recording, "by-protobuf"))
    site.mqtt.publish("site/north/by-protobuf/push", *(r.SerializeToString() for r in requests))
    site.mqtt.publish("site/north/by-json/burst", as_json(recording))
    write_recording(recording, site.drops / "by-folder" / ".hidden")
    (site.drops / "by-folder" / ".hidden").rename(site.drops / "by-folder" / "recording")
    replay = "replay", tmp_path / "recording", "--fast", "--asset"
    coilwatch(*replay, "by-replay", "--brokers", cluster.brokers, "--prefix", cluster.prefix)
    coilwatch(*replay, "by-both", "--gateway", site.gateway.address)

    assert len(recording.tracks) == 3
    for way in ("grpc", "protobuf", "json", "folder", "replay", "both"):
        assert_same_signals(windows_of(site.deployment, f"by-{way}", 4), recording.windows())


def test_the_example_senders_work(site):
    broker = "127.0.0.1", site.mqtt.port
    run_sender("grpc_blocks.py", site.gateway.address, "E1")
    run_sender("mqtt_json.py", *broker, "site/north/E2")
    run_sender("mqtt_protobuf.py", *broker, "site/north/E3")
    run_sender("folder_wav.py", site.drops / "E4")

    for asset, count in {"E1": 12, "E2": 1, "E3": 1, "E4": 6}.items():
        windows = windows_of(site.deployment, asset, count)
        assert len(windows) == count
        assert windows[-1].signals["vibration"].max() == pytest.approx(9.81, abs=0.05)
    assert samples_of(site.deployment, "E1")[0].load_pu == 0.8
    assert samples_of(site.deployment, "E2")[0].temperatures_c == {"A": 81.5, "B": 84, "C": 80}


def test_a_resend_counts_once(site):
    blocks, later = blocks_of(hum(0.6), "twice"), blocks_of(hum(seed=1), "twice")

    assert not any(site.gateway.push([*blocks[:3], *blocks, *later]))

    windows = windows_of(site.deployment, "twice", 4)
    assert_same_signals(windows, [*hum(0.6).windows(), *hum(seed=1).windows()])


def test_a_refusal_is_answered_in_its_turn_and_the_stream_goes_on(site):
    good = [Reading("steady", time.time_ns() + n, load_pu=0.5) for n in range(len(PAST_A_LIMIT))]
    bad = [make() for make, _ in PAST_A_LIMIT.values()]

    refusals = site.gateway.push(item for pair in zip(bad, good, strict=True) for item in pair)

    assert not any(refusals[1::2])
    for refusal, (_, words) in zip(refusals[::2], PAST_A_LIMIT.values(), strict=True):
        assert words in refusal
    assert eventually(lambda: samples_of(site.deployment, "steady") == good)


def test_a_refused_request_is_kept_with_its_reason(site):
    request = pb.PushRequest(
        reading=pb.Reading(asset="percent", time_ns=time.time_ns(), load_pu=80)
    )

    (refusal,) = site.gateway.push([request])

    (letter,) = eventually(lambda: letters_of(site, "percent"))
    assert letter["reason"] == refusal
    assert pb.PushRequest.FromString(b64decode(letter["value_base64"])) == request


def test_bytes_that_are_no_request_end_only_their_own_stream(site):
    with grpc.insecure_channel(site.gateway.address, CHANNEL_OPTIONS) as channel:
        push = channel.stream_stream("/coilwatch.v1.GatewayService/Push")
        with pytest.raises(grpc.RpcError) as failure:
            list(push(iter([b"\xff\xff\xff"]), timeout=PATIENCE_S))

    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert site.gateway.push([Reading("after", time.time_ns(), load_pu=1)]) == [""]


def test_an_mqtt_sender_is_told_of_a_refusal(site):
    heard = Queue()
    listener = Client(CallbackAPIVersion.VERSION2)
    listener.on_subscribe = lambda *_: heard.put("subscribed")
    listener.on_message = lambda _, __, message: heard.put(message.payload.decode())
    listener.connect("127.0.0.1", site.mqtt.port)
    listener.subscribe("site/north/typo/refused")
    listener.loop_start()
    heard.get(timeout=PATIENCE_S)

    typo, right = {"time": time.time(), "load": 0.5}, {"time": time.time(), "load_pu": 0.6}
    site.mqtt.publish("site/north/typo/reading", typo, right)

    refusal = heard.get(timeout=PATIENCE_S)
    listener.disconnect()
    assert "load: the fields are version, time, backfill, load_pu" in refusal
    assert eventually(lambda: letters_of(site, "typo"))[0]["reason"] == refusal
    assert [r.load_pu for r in eventually(lambda: samples_of(site.deployment, "typo"))] == [0.6]


def test_burst_capture_and_the_limits_on_assets(site, tmp_path):
    flags = "--burst-every-s", 2, "--max-assets", 2, "--asset-mb-per-s", 0.06
    recording = hum(5)
    reading = Reading("chatty", time.time_ns(), load_pu=1)
    with Gateway(site.deployment.cluster, tmp_path, *flags) as gateway:
        assert not any(gateway.push(blocks_of(recording, "thinned")))
        assert gateway.metric("gateway_throttled_seconds_total") == 0

        # One block of 0.67 MB, where the 10 s that it may save up are 0.6 MB.
        assert gateway.push(blocks_of(hum(13, sources=SOURCES[1:]), "chatty", 13)) == [""]
        assert gateway.metric("gateway_throttled_seconds_total") > 0

        third, known = gateway.push([replace(reading, asset=a) for a in ("third", "thinned")])
        assert ("--max-assets" in third, known) == (True, "")

    windows = windows_of(site.deployment, "thinned", 3)
    assert_same_signals(windows, recording.windows(indexes=[0, 13, 25]), 1e-3)
