"""Fixtures for tests against Apache Kafka, with each service as its own process."""

import asyncio
import json
import time
from collections import defaultdict
from itertools import count

import pytest
from kafka import KafkaProducer

from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.schema import protobuf, topics
from coilwatch.stream.position import POSITION_KEY
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state_store import Store
from tools.local_kafka import LocalKafka, free_port
from tools.services import plan_services, start_all, stop_all

PARTITIONS = 2
PATIENCE_S = 120

_prefixes = count()


def eventually(probe, patience_s=PATIENCE_S):
    """Return the first true value that `probe` gives."""
    deadline = time.monotonic() + patience_s
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up after {patience_s} s"
        time.sleep(0.1)
    return value


async def until(has_happened):
    """The same on an event loop, where the caller sets the timeout."""
    while not has_happened():
        await asyncio.sleep(0.02)


class Deployment:
    """Topics of its own on a shared broker, and the services that use them."""

    def __init__(self, brokers, folder, models=None, partitions=PARTITIONS, **variables):
        self.cluster = Cluster(brokers, f"test{next(_prefixes)}")
        self.partitions = partitions
        create_topics(self.cluster, partitions, None)
        self.services = plan_services(
            self.cluster, folder, models, lambda _: free_port(), variables
        )
        self._producer = KafkaProducer(bootstrap_servers=self.cluster.servers)
        self._reader, self._seen = TopicReader(self.cluster, partitions), defaultdict(list)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        stop_all(self.services.values())
        self._producer.close(timeout=5)
        self._reader.close()
        for service in self.services.values():
            if service.log.exists():
                print(f"--- {service.name}\n{service.log.read_text()[-3000:]}")

    def start(self, *names):
        try:
            start_all({name: self.services[name] for name in names or self.services})
        except BaseException:
            # In `with deploy().start()` this comes before the block, and nothing else would.
            self.__exit__()
            raise
        return self

    def reconnect(self):
        """An idempotent producer cannot write to a log that has lost its earlier records."""
        self._producer.close(timeout=5)
        self._producer = KafkaProducer(bootstrap_servers=self.cluster.servers)

    def produce(self, topic, key, value):
        self._producer.send(self.cluster.name(topic), key=key.encode(), value=value).get(30)

    def send(self, items):
        """Publish blocks and readings, as a sender with its own Kafka client would."""
        for item in items:
            self.produce(topics.SAMPLES, item.asset, protobuf.write_sample_record(item))

    def command(self, asset, action, **fields):
        command = {"id": f"c{time.time_ns()}", "asset": asset, "action": action, "by": "operator"}
        self.produce(topics.COMMANDS, asset, json.dumps(command | fields).encode())

    def records(self, topic):
        """Return all that a plain consumer has seen on a topic so far, but for positions."""
        self._seen[topic] += [r for r in self._reader.read_to_end(topic) if r.key != POSITION_KEY]
        return self._seen[topic]

    def json(self, topic):
        return [json.loads(record.value) for record in self.records(topic)]

    def alerts(self, **wanted):
        alerts = self.json(topics.ALERTS)
        return [a for a in alerts if all(a[field] == value for field, value in wanted.items())]

    def conditions(self):
        return {condition["asset"]: condition for condition in self.json(topics.CONDITION)}

    def windows(self):
        items = (
            protobuf.read_window_record(record.value) for record in self.records(topics.WINDOWS)
        )
        return [item for item in items if hasattr(item, "signals")]

    def assets(self):
        """Return each asset as a new owner of its partition would find it."""
        stored = {record.key: record.value for record in self.records(topics.ALERTING_STATE)}
        return Store({k: value for k, value in stored.items() if value}, Fleet()).assets

    def wait_until_judged(self, captures):
        """Wait until alerting has stored its verdict on the last window of every capture."""
        by_asset = defaultdict(list)
        for capture in sorted(captures, key=lambda capture: capture.origin_ns):
            by_asset[capture.asset].append(capture)
        # Alerting remembers only an asset's latest, and takes them in order.
        captures = [capture for listed in by_asset.values() for capture in listed[-16:]]

        def judged():
            seen = {}
            for asset in self.assets().values():
                seen |= asset.state.next_index
            return all(seen.get(capture.key) == capture.windows for capture in captures)

        eventually(judged)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    broker = LocalKafka(tmp_path_factory.mktemp("kafka"), free_port())
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def deploy(kafka, tmp_path):
    """Make a Deployment, to be used in a `with` statement."""
    folders = count()

    def make(models=None, **options):
        folder = tmp_path / f"deployment{next(folders)}"
        folder.mkdir()
        return Deployment(kafka.address, folder, models, **options)

    return make
