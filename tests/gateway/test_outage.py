"""Store and forward, with real processes: Kafka stops, the gateway is killed, the spool fills."""

import time
from contextlib import suppress
from dataclasses import replace
from threading import Thread

import grpc
import numpy as np
import pytest

from coilwatch.broker.admin import create_topics
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf, topics
from coilwatch.signals.readings import Reading
from tests.deployment import Deployment, eventually
from tests.gateway.rig import (
    Gateway,
    assert_same_signals,
    blocks_of,
    hum,
    identity,
    modbus_monitor,
    samples_of,
)
from tools.local_kafka import LocalKafka, free_port

LATENESS_S = 6


def test_every_acknowledged_block_arrives_after_an_outage_and_a_kill(tmp_path):
    kafka = LocalKafka(tmp_path / "kafka", free_port())
    recording = hum(40)
    blocks = blocks_of(recording, "T1")
    readings = [Reading("T2", time.time_ns() + n, load_pu=1) for n in range(100)]
    (tmp_path / "spared").mkdir()
    kafka.start()
    try:
        with (
            Deployment(kafka.address, tmp_path) as deployment,
            Gateway(deployment.cluster, tmp_path) as gateway,
            Gateway(deployment.cluster, tmp_path / "spared") as spared,
        ):
            eventually(lambda: spared.metric("gateway_kafka_up"))
            eventually(lambda: gateway.metric("gateway_kafka_up"))
            assert not any(gateway.push(blocks[:21]))
            eventually(lambda: gateway.metric("records_out_total", topic="samples") == 21)
            kafka.stop()
            stopped_s = time.monotonic()
            assert not any(spared.push(readings))

            def without_end():
                yield from blocks[21:300]
                eventually(lambda: not gateway.running)

            acknowledged = 21
            with pytest.raises(grpc.RpcError):  # noqa: PT012
                for answer in gateway.answers(without_end()):
                    acknowledged += not answer.refusal
                    if acknowledged == 150:
                        gateway.kill()
            gateway.restart()
            assert gateway.metric("spool_bytes") > 0
            assert not any(gateway.push(blocks[acknowledged:]))
            time.sleep(max(0, stopped_s + LATENESS_S + 1 - time.monotonic()))
            kafka.start()

            eventually(lambda: gateway.metric("spool_bytes") == spared.metric("spool_bytes") == 0)
            wanted = list(map(identity, blocks))
            assert list(dict.fromkeys(map(identity, samples_of(deployment, "T1")))) == wanted
            arrived = dict.fromkeys(reading.time_ns for reading in samples_of(deployment, "T2"))
            assert list(arrived) == [reading.time_ns for reading in readings]

            deployment.services["windowing"].variables["COILWATCH_LATENESS_S"] = str(LATENESS_S)
            deployment.start("windowing")
            eventually(lambda: any(window.index == 248 for window in deployment.windows()))
            windows = deployment.windows()
    finally:
        kafka.stop()

    # The outage began 2.5 s into the capture, between one source's block and the other's.
    assert [window.index for window in windows] == list(range(249))
    assert_same_signals(windows, recording.windows())


def test_a_full_spool_pushes_back_and_says_so(no_kafka, tmp_path):
    blocks = blocks_of(hum(30), "T1")
    with Gateway(no_kafka, tmp_path, "--spool-mb", 1) as gateway:
        answers = []
        with pytest.raises(grpc.RpcError) as failure:
            answers.extend(gateway.answers(blocks))

        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert "spool of 1 MB is full" in failure.value.details()
        assert "spool of 1 MB is full" in gateway.log.read_text()
        assert gateway.metric("spool_full") == 1
        assert gateway.metric("gateway_pushed_back_total", input="grpc") == 1
        assert 800_000 < gateway.metric("spool_bytes") <= 1_000_000
        assert gateway.get("/healthz")[0] == 200
        assert gateway.push([other := Reading("T2", time.time_ns(), load_pu=1)]) == [""]

        *kept, last = gateway.spooled()
    assert list(map(identity, kept)) == list(map(identity, blocks[: len(answers)]))
    assert last == other


def test_a_full_disk_wedges_nothing_and_loses_no_poll(site, tmp_path):
    cluster, port = replace(site.deployment.cluster, prefix="full-disk"), free_port()
    (tmp_path / "map.csv").write_text(
        f"asset,device,quantity,register,scale\nM,127.0.0.1:{port},load_pu,0,0.001"
    )
    flags = "--modbus", tmp_path / "map.csv", "--poll-every-s", 0.1
    blocks, answers = blocks_of(hum(40), "T1"), []
    with modbus_monitor(port), Gateway(cluster, tmp_path, *flags) as gateway:
        gateway.limit_files(1_500_000)
        eventually(lambda: gateway.metric("gateway_taken_total", input="modbus"))
        Thread(target=create_topics_when_pushed_back, args=(gateway, cluster)).start()
        # A stream whose requests are all unanswered is held, and any other is ended.
        with suppress(grpc.RpcError):
            answers.extend(gateway.answers(blocks))

        assert "spool cannot be written" in gateway.log.read_text()
        eventually(lambda: gateway.metric("spool_bytes") == gateway.metric("spool_full") == 0)
        assert not any(gateway.push(blocks[len(answers) :]))
        # Deleted while the disk was still full, so a restart repeats nothing.
        assert len(gateway.spooled()) <= 64
    with TopicReader(cluster, 1) as reader:
        arrived = [
            protobuf.read_sample_record(record.value)
            for record in reader.read_to_end(topics.SAMPLES)
        ]

    assert [identity(b) for b in arrived if b.asset == "T1"] == list(map(identity, blocks))
    polls_s = [reading.time_ns / 1e9 for reading in arrived if reading.asset == "M"]
    assert max(np.diff(polls_s)) < 2
    assert "are lost" not in gateway.log.read_text()


def create_topics_when_pushed_back(gateway, cluster):
    """Kafka takes nothing until it has the topics."""
    eventually(lambda: gateway.metric("gateway_pushed_back_total", input="modbus") >= 2)
    create_topics(cluster, 1, None)


def test_a_flood_of_bad_requests_fills_nothing(no_kafka, tmp_path, coilwatch):
    bad = (pb.PushRequest(reading=pb.Reading(asset=f"T{n}")) for n in range(2000))
    with Gateway(no_kafka, tmp_path) as gateway:
        assert all(gateway.push(bad))

        assert gateway.metric("gateway_refused_total", input="grpc") == 2000
        assert 400 <= gateway.metric("dead_letters_total") < 420
        assert gateway.log.read_text().count('"refused"') < 100

        addresses = ("--listen", gateway.address, "--metrics", f"127.0.0.1:{free_port()}")
        second = coilwatch("serve", *gateway.arguments, *addresses, status=1)
        assert "another gateway is using the spool" in second.stderr

        gateway.process.terminate()
        assert gateway.process.wait(60) == 0


def test_the_gateway_waits_for_its_topics(site, tmp_path):
    cluster = replace(site.deployment.cluster, prefix="not-yet")
    with Gateway(cluster, tmp_path) as gateway:
        assert gateway.push([Reading("T1", time.time_ns(), load_pu=1)]) == [""]
        eventually(lambda: "Run `coilwatch topics`" in gateway.log.read_text())

        create_topics(cluster, 1, None)

        eventually(lambda: gateway.metric("records_out_total", topic=topics.SAMPLES.name) == 1)
