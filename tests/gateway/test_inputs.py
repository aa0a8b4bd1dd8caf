"""Every way in, against Kafka, Mosquitto and the windowing service."""

import json
import time
from base64 import b64decode
from dataclasses import replace

import grpc
import pytest

from coilwatch.files import write_recording
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf, topics
from coilwatch.serving.rpc import CHANNEL_OPTIONS
from coilwatch.signals.readings import Reading
from coilwatch.signals.sources import Channel, Kind, Source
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
    identity,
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


def test_sound_and_current_come_by_every_input(site):
    phases = tuple(Channel(f"I{phase}", "A", position=phase) for phase in "ABC")
    sources = (
        Source(Kind.SOUND, 16_000.0, (Channel("mic", "Pa"),)),
        Source(Kind.CURRENT, 4000.0, phases),
    )
    recording = hum(sources=sources)

    site.gateway.push(blocks_of(recording, "kinds-grpc"))
    site.mqtt.publish("site/north/kinds-json/burst", as_json(recording))
    write_recording(recording, site.drops / "kinds-folder" / ".hidden")
    (site.drops / "kinds-folder" / ".hidden").rename(site.drops / "kinds-folder" / "recording")

    for way in ("grpc", "json", "folder"):
        assert_same_signals(windows_of(site.deployment, f"kinds-{way}", 1), recording.windows())


def test_the_example_senders_work(site):
    broker = "127.0.0.1", site.mqtt.port
    run_sender("grpc_blocks.py", site.gateway.address, "E1")
    run_sender("grpc_burst.py", site.gateway.address, "E5")
    run_sender("mqtt_json.py", *broker, "site/north/E2")
    run_sender("mqtt_protobuf.py", *broker, "site/north/E3")
    run_sender("folder_wav.py", site.drops / "E4")

    for asset, count in {"E1": 12, "E2": 1, "E3": 1, "E4": 6, "E5": 1}.items():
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


def test_a_sender_may_use_keepalive_on_a_quiet_stream(site):
    options = ("grpc.keepalive_time_ms", 1000), ("grpc.http2.max_pings_without_data", 0)

    def requests():
        request = protobuf.write_request(Reading("quiet", time.time_ns(), load_pu=1))
        yield request
        time.sleep(4)  # a server with gRPC's own settings hangs up at the third ping
        yield request

    with grpc.insecure_channel(site.gateway.address, CHANNEL_OPTIONS + options) as channel:
        answers = list(GatewayServiceStub(channel).Push(requests(), timeout=PATIENCE_S))

    assert [answer.refusal for answer in answers] == ["", ""]


def test_bytes_that_are_no_request_end_only_their_own_stream(site):
    with grpc.insecure_channel(site.gateway.address, CHANNEL_OPTIONS) as channel:
        push = channel.stream_stream("/coilwatch.v1.GatewayService/Push")
        with pytest.raises(grpc.RpcError) as failure:
            list(push(iter([b"\xff\xff\xff"]), timeout=PATIENCE_S))

    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert site.gateway.push([Reading("after", time.time_ns(), load_pu=1)]) == [""]


def test_a_bad_field_is_reported_and_the_hot_winding_beside_it_arrives(site):
    probes = {"A": 190, "B": float("nan")}
    reading = pb.Reading(asset="partly", time_ns=time.time_ns(), load_pu=80, temperatures_c=probes)

    (answer,) = site.gateway.answers([pb.PushRequest(reading=reading)])

    assert (answer.refusal, "load_pu is 80" in answer.warning) == ("", True)
    assert answer.warning in eventually(lambda: letters_of(site, "partly"))[0]["reason"]
    (arrived,) = eventually(lambda: samples_of(site.deployment, "partly"))
    assert arrived.temperatures_c == pytest.approx(probes, nan_ok=True)
    assert list(arrived.dropped) == ["load_pu"]


def test_an_mqtt_sender_is_told_of_a_refusal_and_of_a_dropped_field(site):
    typo = {"time": time.time(), "load": 0.5}
    with site.mqtt.listening("site/north/typo/refused", "site/north/typo/warning") as heard:
        site.mqtt.publish("site/north/typo/reading", typo, typo | {"voltage_pu": 1})
        (first, refusal), (second, warning) = heard(), heard()

    assert (first, second) == ("site/north/typo/refused", "site/north/typo/warning")
    assert (
        "'load' is no field; the fields are version, time, backfill, load_pu" in refusal == warning
    )
    assert eventually(lambda: letters_of(site, "typo"))[0]["reason"] == refusal
    assert [r.voltage_pu for r in eventually(lambda: samples_of(site.deployment, "typo"))] == [1]


def test_a_throttled_asset_delays_no_other_on_its_stream_or_broker(site, tmp_path):
    """Each heavy asset sends what it may in a quarter of an hour."""
    flags = "--asset-mb-per-s", 0.01, "--mqtt", site.mqtt.url, "--mqtt-topic", "site/south"
    flags += "--mqtt-client-id", "south"
    recording = hum(13, sources=SOURCES[1:])
    with Gateway(site.deployment.cluster, tmp_path, *flags) as gateway:
        gateway.wait_until_subscribed()
        heavy = [blocks_of(recording, "heavy-grpc", 13)[0] for _ in range(14)]
        assert not any(gateway.push([*heavy, Reading("light-grpc", time.time_ns(), 0.5)]))
        site.mqtt.publish("site/south/heavy-mqtt/burst", *[as_json(hum(0.2))] * 140)
        for asset in ("light-mqtt", "heavy-mqtt"):
            site.mqtt.publish(f"site/south/{asset}/reading", {"time": time.time(), "load_pu": 1})

        for asset in ("light-grpc", "light-mqtt"):
            eventually(lambda: samples_of(site.deployment, asset))  # noqa: B023
        eventually(lambda: Reading in map(type, samples_of(site.deployment, "heavy-mqtt")))
        arrived = samples_of(site.deployment, "heavy-grpc")
        waiting = [block for block in gateway.spooled() if block.asset == "heavy-grpc"]

    assert len(arrived) < 4
    assert set(map(identity, arrived + waiting)) == set(map(identity, heavy))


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
