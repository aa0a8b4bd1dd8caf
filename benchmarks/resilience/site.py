"""Every service on topics of its own, with replicas, and a view of what alerting has stored."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Self

from benchmarks.resilience.sender import Sender
from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import SYSTEM_ASSET
from coilwatch.schema.conditions import meaning_of
from coilwatch.stream.jobs import JOBS
from coilwatch.stream.position import POSITION_KEY
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state import Asset
from coilwatch_alerting.state_store import Store
from coilwatch_cli.admin.consumer_groups import progress_of
from coilwatch_cli.doctor.results import attempted
from coilwatch_cli.doctor.storage import check_replicas
from tools.local_kafka import LocalCluster, free_port
from tools.services import Service, metric, plan_services, start_all, stop_all

PARTITIONS = 3
WORKERS = ("windowing", "alerting")

_PATIENCE_S = 180


class Site:
    def __init__(
        self, kafka: LocalCluster, folder: Path, replicas: int, variables: Mapping[str, str]
    ) -> None:
        folder.mkdir(parents=True)
        self.kafka = kafka
        self.cluster = Cluster(kafka.address, folder.name)
        self.services = plan_services(self.cluster, folder, None, lambda _: free_port(), variables)
        self.down: set[str] = set()
        """Services that are stopped on purpose. Any other is restarted when it exits."""
        self.exits: list[str] = []
        """The last words of each that was."""
        self.judged_ns = 0
        """When the latest window that `assets` has seen was stored, by the broker's clock."""
        self._stored: dict[str, dict[bytes, bytes]] = defaultdict(dict)
        self._assets: dict[str, Asset] = {}
        for role in WORKERS * (replicas - 1):
            self.add_replica(role)

    def __enter__(self) -> Self:
        create_topics(self.cluster, PARTITIONS, None)
        with ExitStack() as stack:
            stack.callback(lambda: stop_all(self.services.values()))
            start_all(self.services)
            self.reader = stack.enter_context(TopicReader(self.cluster, PARTITIONS))
            self.publisher = stack.enter_context(closing(Publisher(self.cluster)))
            self.sender = stack.enter_context(closing(Sender(self.services["gateway"].address)))
            self.wait_until_ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def replicas(self, role: str) -> list[Service]:
        return [service for name, service in self.services.items() if name.split("-")[0] == role]

    def add_replica(self, role: str) -> Service:
        first, name = self.services[role], f"{role}-{len(self.replicas(role)) + 1}"
        log = first.log.with_stem(name)
        replica = replace(first, name=name, metrics_port=free_port(), log=log, process=None)
        self.services[name] = replica
        return replica

    def assets(self) -> dict[str, Asset]:
        """Return each asset as a new owner of its partition would find it."""
        changed = {}
        for record in self.reader.read_to_end(topics.ALERTING_STATE):
            if record.key == POSITION_KEY:
                continue
            name = record.key.partition(b"\0")[0].decode()
            self._stored[name][record.key] = record.value
            changed[name] = record.appended_ns
        for name, stored_ns in changed.items():
            before = self._assets[name].state.windows if name in self._assets else 0
            stored = {key: value for key, value in self._stored[name].items() if value}
            self._assets |= Store(stored, Fleet()).assets
            if name in self._assets and self._assets[name].state.windows > before:
                self.judged_ns = max(self.judged_ns, stored_ns)
        return self._assets

    def has_alarm(self, condition: str) -> bool:
        """Tell whether a monitoring alarm of Coilwatch itself is active, or waits to be seen."""
        system = self.assets().get(SYSTEM_ASSET)
        alarm = system.state.incidents.alarms.get(condition) if system else None
        return alarm is not None and (alarm.active or meaning_of(condition).latched)

    def wait(self, what: str, has_happened: Callable[[], object], every_s: float = 0.2) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while True:
            self.restart_the_dead()
            if has_happened():
                return
            if time.monotonic() > deadline_s:
                raise UnavailableError(f"waited {_PATIENCE_S} s in vain for {what}")
            time.sleep(every_s)

    def wait_until_ready(self) -> None:
        """Wait until the replicas share the partitions, and each has an answer from both models."""

        def is_ready() -> bool:
            return (
                all(s.get("/readyz")[0] == HTTPStatus.OK for s in self.services.values())
                and all(map(self.is_shared_out, WORKERS))
                and all(metric(self.replicas("alerting"), "coilwatch_model_up"))
            )

        self.wait("every service to be ready", is_ready, every_s=0.5)

    def wait_until_replicated(self) -> None:
        """Wait for three good answers in a row: a broker that has just woken has old metadata."""
        answers = deque([False], maxlen=3)

        def is_replicated() -> bool:
            answers.append(not list(attempted("topics", check_replicas(self.cluster))))
            return all(answers)

        self.wait("every replica to be in sync", is_replicated, every_s=1)

    def losses(self) -> set[tuple[str, int]]:
        """Return the topic and partition of each loss that a worker has reported."""
        progress = (p for job in JOBS.values() for p in progress_of(self.cluster, job).values())
        return {(loss.topic, loss.partition) for one in progress for loss in one.losses}

    def restart_the_dead(self) -> None:
        for name, service in self.services.items():
            if name not in self.down and not service.running:
                self.exits.append(f"{name}: {service.log.read_text().splitlines()[-1][-400:]}")
                service.start()

    def is_shared_out(self, role: str) -> bool:
        """Tell whether the replicas that are up own all the partitions between them."""
        up = [replica for replica in self.replicas(role) if replica.name not in self.down]
        return len(metric(up, "coilwatch_stalled_seconds")) == PARTITIONS
