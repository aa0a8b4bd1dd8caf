"""The back ends behind one face: memory, `coilwatch run`, and Apache Kafka with the services."""

import asyncio
import json
import time
from collections import defaultdict

import pytest

from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output
from coilwatch.serving.rpc import open_channel
from coilwatch.signals.windows import Window
from coilwatch_cli.local.pipeline import LocalPipeline
from tests.deployment import Deployment, eventually
from tools.local_box import LocalBox
from tools.services import stop_all


class BackEnd:
    def values(self, topic, asset):
        return [record.value for record in self.records(topic) if record.key == asset.encode()]

    def json(self, topic, asset):
        return list(map(json.loads, self.values(topic, asset)))

    def windows(self, asset):
        items = map(protobuf.read_window_record, self.values(topics.WINDOWS, asset))
        return [item for item in items if isinstance(item, Window)]

    def command(self, asset, **fields):
        command = {"asset": asset, "by": "operator", **fields}
        self.produce(topics.COMMANDS, asset, json.dumps(command).encode())


class InMemory(BackEnd):
    def __init__(self):
        self._records = defaultdict(list)
        self._pipeline = LocalPipeline(publish=lambda one: self._records[one.topic].append(one))

    def records(self, topic):
        return self._records[topic]

    def push(self, items):
        return asyncio.run(self._pipeline.push(items))

    def produce(self, topic, asset, value):
        self._pipeline.log.commit([Output(topic, asset.encode(), value)], time.time_ns())
        asyncio.run(self._pipeline.drain())

    def restart(self):
        self._pipeline = LocalPipeline(log=self._pipeline.log)

    def wait_for(self, probe):
        asyncio.run(self._pipeline.tick())
        found = probe()
        assert found
        return found


class OnBox(BackEnd):
    wait_for = staticmethod(eventually)

    def __init__(self, box):
        self.records, self.produce = box.records, box.produce
        self.push, self.restart = box.push, box.restart


class ThroughKafka(BackEnd):
    wait_for = staticmethod(eventually)

    def __init__(self, deployment):
        self._deployment = deployment
        self.records, self.produce = deployment.records, deployment.produce

    def push(self, items):
        with open_channel(self._deployment.services["gateway"].address, None) as channel:
            replies = GatewayServiceStub(channel).Push(map(protobuf.write_request, items))
            return [reply.refusal for reply in replies if reply.refusal]

    def restart(self):
        workers = "windowing", "alerting"
        stop_all(self._deployment.services[name] for name in workers)
        self._deployment.start(*workers)


@pytest.fixture
def in_memory():
    return InMemory()


@pytest.fixture(scope="module")
def through_kafka(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    with Deployment(kafka.address, folder, partitions=1, COILWATCH_LATENESS_S="300") as deployment:
        deployment.services["alerting"].arguments = ["alerting", "--gaf=none", "--convnext=none"]
        yield ThroughKafka(deployment.start("gateway", "windowing", "alerting"))


@pytest.fixture(scope="module")
def on_box(tmp_path_factory):
    with LocalBox(tmp_path_factory.mktemp("box"), "--no-models", "--lateness-s", 300) as box:
        yield OnBox(box)


@pytest.fixture(params=["in_memory", "on_box", "through_kafka"])
def pipeline(request):
    return request.getfixturevalue(request.param)
