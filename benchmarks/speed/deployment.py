"""Apache Kafka and every service, holding the state of a fleet that has long been in service."""

import os
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.speed.release import Checkout
from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.partitioning import partition_of_state
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import topics
from coilwatch.serving.rpc import open_channel
from coilwatch_cli.bench.timed_fleet import StoredState
from tools.local_kafka import LocalKafka, free_port
from tools.services import Service, metric, plan_services, start_all, stop_all

BROKER = "broker"

_PATIENCE_S = 120


def cpu_s_of(pid: int) -> float:
    """Return a process's user and system time so far, over all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Deployment:
    kafka: LocalKafka
    cluster: Cluster
    partitions: int
    services: dict[str, Service]

    def cpu_s(self) -> dict[str, float]:
        return {name: cpu_s_of(pid) for name, pid in self.pids.items()}

    def resident_mb(self, field: str = "VmRSS") -> dict[str, float]:
        """`VmHWM` gives the most that each has ever held."""
        sizes = {}
        for name, pid in self.pids.items():
            lines = Path(f"/proc/{pid}/status").read_text().splitlines()
            sizes[name] = int(next(x for x in lines if x.startswith(field)).split()[1]) * 1.024e-3
        return sizes

    def push(self, requests: Iterable[PushRequest]) -> None:
        with open_channel(self.services["gateway"].address, None) as channel:
            for response in GatewayServiceStub(channel).Push(iter(requests)):
                if response.refusal:
                    raise click.ClickException(f"the gateway refused: {response.refusal}")

    def wait_until_decided(self, windows: int) -> None:
        """Return once so many windows have been judged since the start, each by both models."""
        judged, moved_s = 0.0, time.monotonic()
        while (count := self._count("coilwatch_sample_to_decision_seconds_count")) < windows:
            if count > judged:
                judged, moved_s = count, time.monotonic()
            elif time.monotonic() > moved_s + _PATIENCE_S:
                raise click.ClickException(f"only {count:.0f} of {windows} windows were judged")
            time.sleep(0.25)
        if self._count("coilwatch_not_judged_total"):
            raise click.ClickException("a model was absent, so some windows cost too little")

    def alerts(self) -> KafkaConsumer:
        consumer = KafkaConsumer(
            bootstrap_servers=self.cluster.servers,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            consumer_timeout_ms=30_000,
        )
        name = self.cluster.name(topics.ALERTS)
        consumer.assign([TopicPartition(name, number) for number in range(self.partitions)])
        return consumer

    def _count(self, name: str) -> float:
        return sum(metric([self.services["alerting"]], name))

    @property
    def pids(self) -> dict[str, int]:
        running = {name: service.process for name, service in self.services.items()}
        running[BROKER] = self.kafka._process
        return {name: one.pid for name, one in running.items() if one}


@contextmanager
def running_kafka() -> Iterator[LocalKafka]:
    with tempfile.TemporaryDirectory() as scratch:
        kafka = LocalKafka(Path(scratch), free_port())
        try:
            kafka.start()
            yield kafka
        finally:
            kafka.kill()


@contextmanager
def deployed(
    kafka: LocalKafka,
    stored: StoredState,
    partitions: int,
    checkout: Checkout | None = None,
    only: Collection[str] = (),
) -> Iterator[Deployment]:
    """Start services on topics of their own: every one, unless `only` names some."""
    folder = Path(tempfile.mkdtemp(prefix="bench", dir=kafka.folder))
    cluster = Cluster(kafka.address, folder.name)
    # With a stated cadence, a fleet that waits for its turn is not called silent.
    rows = (f"{key.decode()},3600\n" for key in stored.alerting if b"\0" not in key)
    (fleet := folder / "fleet.csv").write_text("asset,cadence_s\n" + "".join(rows))
    variables = {"COILWATCH_FLEET": str(fleet)} if stored.alerting else {}
    services = plan_services(cluster, folder, None, lambda _: free_port(), variables)
    if checkout:
        checkout.adopt(services)
    services = {name: one for name, one in services.items() if name in (only or services)}
    try:
        create_topics(cluster, partitions, None)
        _store(stored, cluster, partitions)
        start_all(services)
        yield Deployment(kafka, cluster, partitions, services)
    finally:
        stop_all(services.values())


def _store(stored: StoredState, cluster: Cluster, partitions: int) -> None:
    with closing(KafkaProducer(bootstrap_servers=cluster.servers, batch_size=2**19)) as producer:
        sent = [
            producer.send(
                cluster.name(one.topic),
                one.value,
                one.key,
                partition=partition_of_state(one.key, partitions),
            )
            for one in stored.outputs()
        ]
        for confirmation in sent:
            confirmation.get(_PATIENCE_S)
