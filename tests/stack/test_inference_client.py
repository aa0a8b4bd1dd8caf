"""Alerting's client against gRPC servers that are slow, broken, wrong or new."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager
from functools import partial

import grpc
import pytest

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_InferenceServiceServicer_to_server
from coilwatch.serving import rpc
from coilwatch.serving.address import Address
from coilwatch.serving.health import Health
from coilwatch_alerting import inference_client
from coilwatch_alerting.inference_client import InferenceClient
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.deployment import PATIENCE_S, until
from tools.local_kafka import free_port

WINDOWS = list(record(make_unit(0), State(), 0.36, 0).windows())


class Replica:
    def __init__(self, port, host="127.0.0.1", model="gaf", delay_s=0.0, fails=False):
        self.address, self.model = Address(host, port), model
        self.delay_s, self.fails = delay_s, fails
        self.batches, self.weights = 0, {}

    async def Predict(self, request, context):
        if request.windows:
            self.batches += 1
            if self.fails:
                await context.abort(grpc.StatusCode.INTERNAL, "not this batch")
        await asyncio.sleep(self.delay_s)
        answers = [pb.Prediction(label="normal", confidence=1, source_weights=self.weights)] * len(
            request.windows
        )
        return pb.PredictResponse(model=self.model, predictions=answers)


class NameServer(asyncio.DatagramProtocol):
    """Answers as for a headless service: with the address of each replica, and no IPv6 one."""

    def __init__(self, replicas):
        self.replicas = replicas

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(b"\0", 12) + 5]
        hosts = [r.address.host for r in self.replicas] if question[-4:-2] == b"\0\1" else []
        header = query[:2] + struct.pack(">5H", 0x8180, 1, len(hosts), 0, 0)
        record = struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4)
        answers = b"".join(record + socket.inet_aton(host) for host in hosts)
        self.transport.sendto(header + question + answers, sender)


@asynccontextmanager
async def calling(replicas, listed=None):
    """Yield a client that finds the `listed` replicas, or all, under one name."""
    stop, healths, port = asyncio.Event(), [Health() for _ in replicas], replicas[0].address.port
    names, _ = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: NameServer(listed or replicas), ("127.0.0.1", 0)
    )
    async with asyncio.timeout(PATIENCE_S), asyncio.TaskGroup() as group:
        for replica, health in zip(replicas, healths, strict=True):
            register = partial(add_InferenceServiceServicer_to_server, replica)
            group.create_task(rpc.serve_rpc("inference", register, replica.address, health, stop))
        await until(lambda: all(health.ready() for health in healths))
        resolver = Address(*names.get_extra_info("sockname"))
        client = InferenceClient("gaf", f"dns://{resolver}/inference.test.:{port}")
        probing = group.create_task(client.keep_probing())
        yield client
        probing.cancel()
        stop.set()
    names.close()


def is_judged(predictions):
    return [prediction and prediction.label for prediction in predictions] == ["normal"] * 2


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(inference_client, "ABSENT_AFTER_S", 0.3)


def test_a_new_replica_gets_traffic(monkeypatch):
    options = dict(rpc._SERVER_OPTIONS)
    options["grpc.max_connection_age_ms"] //= 60
    monkeypatch.setattr(rpc, "_SERVER_OPTIONS", tuple(options.items()))
    port = free_port()
    old, new = Replica(port), Replica(port, "127.0.0.2")

    async def scale_up():
        async with calling([old, new], listed := [old]) as client:
            assert is_judged(await client.predict(WINDOWS))
            listed.append(new)
            while new.batches < 5:
                assert is_judged(await client.predict(WINDOWS))
                await asyncio.sleep(0.02)

    asyncio.run(scale_up())


def test_a_slow_model_is_waited_for(impatient):
    async def call():
        async with calling([Replica(free_port(), delay_s=1)]) as client:
            assert is_judged(await client.predict(WINDOWS))

    asyncio.run(call())


def test_one_replica_that_hangs_does_not_make_the_model_absent(monkeypatch):
    for name, seconds in ("_HUNG_AFTER_S", 3), ("_PROBE_TIMEOUT_S", 0.2), ("_PROBE_EVERY_S", 0.2):
        monkeypatch.setattr(inference_client, name, seconds)
    port = free_port()
    sound, hung = Replica(port), Replica(port, "127.0.0.2", delay_s=3600)

    async def call():
        async with calling([sound, hung]) as client:
            while not hung.batches:
                assert is_judged(await client.predict(WINDOWS))

    asyncio.run(call())


def test_a_batch_that_always_fails_is_given_up_though_the_probes_are_answered(
    impatient, monkeypatch
):
    monkeypatch.setattr(inference_client, "_PROBE_EVERY_S", 0.05)
    replica = Replica(free_port(), fails=True)

    async def call():
        async with calling([replica]) as client:
            assert await client.predict(WINDOWS) == [None, None]
            replica.fails = False
            await until(lambda: client.answering)
            assert is_judged(await client.predict(WINDOWS))

    asyncio.run(call())


def test_a_service_with_the_other_model_is_absent(impatient):
    async def call():
        async with calling([Replica(free_port(), model="convnext")]) as client:
            assert await client.predict(WINDOWS) == [None, None]
            await until(lambda: client.absent)

    asyncio.run(call())


def test_a_prediction_about_an_unknown_kind_of_sensor_is_not_used():
    replica = Replica(free_port())
    replica.weights = {"radar": 1.0}

    async def call():
        async with calling([replica]) as client:
            assert await client.predict(WINDOWS) == [None, None]

    asyncio.run(call())
