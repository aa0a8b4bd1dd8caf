"""The gateway's intake, windowing, the models and alerting, joined with no broker."""

from __future__ import annotations

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import structlog

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import AssetCondition, Command
from coilwatch.schema.records import Output, Record
from coilwatch.stream import jobs
from coilwatch.stream.local import Clock, LocalRunner, MemoryLog, TopicLog
from coilwatch_alerting.processor import Alerting, Assignment, ModelClient
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state_store import Store
from coilwatch_gateway.intake import Intake
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing

if TYPE_CHECKING:
    from coilwatch.generated.coilwatch_pb2 import PushRequest
    from coilwatch.models.classifier import Classifier
    from coilwatch.schema.reference_tables import Reference
    from coilwatch.schema.verdicts import Prediction
    from coilwatch.signals.captures import Block
    from coilwatch.signals.readings import Reading
    from coilwatch.signals.windows import Window


class LocalModel:
    """Alerting's `ModelClient` for a classifier in this process."""

    answering = True
    absent = False

    def __init__(self, classifier: Classifier) -> None:
        self.model: str = classifier.name
        self._classifier = classifier

    async def predict(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> list[Prediction]:
        return self._classifier.classify(windows, references)


class LocalPipeline:
    """Every record is encoded, checked and decoded as it is through Kafka.

    `publish` is given each record of every topic. A pipeline made on the `log` of an earlier one
    goes on from its state. `clients` are models beside the `classifiers`.
    """

    def __init__(
        self,
        classifiers: Iterable[Classifier] = (),
        fleet: Fleet | None = None,
        publish: Callable[[Record], None] | None = None,
        *,
        clock: Clock = time.time_ns,
        log: TopicLog | None = None,
        clients: Sequence[ModelClient] = (),
        limits: BufferLimits | None = None,
    ) -> None:
        _log_only_warnings()
        self.log: TopicLog = log or MemoryLog()
        self._clock = clock
        self.log.listeners += [publish] if publish else []
        self._busy = asyncio.Lock()
        models: list[ModelClient] = [*map(LocalModel, classifiers), *clients]
        policies = fleet or Fleet()

        def make_windowing(state: Mapping[bytes, bytes]) -> Windowing:
            return Windowing(limits or BufferLimits(), state)

        def make_alerting(state: Mapping[bytes, bytes]) -> Alerting:
            store = Store(state, policies)
            return Alerting(Assignment(0, 1), store, models, clock)

        self._intake = Intake()
        self.windowing = LocalRunner(jobs.WINDOWING, make_windowing, self.log, clock)
        self.alerting = LocalRunner(jobs.ALERTING, make_alerting, self.log, clock)

    async def push(self, items: Iterable[Block | Reading]) -> list[str]:
        """Send items as a sender does, and wait for what they lead to. Return any refusals."""
        refusals = self.admit(map(protobuf.write_request, items))
        await self.drain()
        return refusals

    def admit(self, requests: Iterable[PushRequest]) -> list[str]:
        """Queue what the gateway takes of the requests, and return its refusals."""
        now_ns = self._clock()
        admitted = [self._intake.admit_request(request, now_ns) for request in requests]
        self.log.commit([output for each in admitted for output in each.outputs], now_ns)
        return [each.refusal for each in admitted if each.refusal]

    async def drain(self) -> None:
        """Process all that waits in the topics, commands first."""
        self.alerting.apply_commands()
        async with self._busy:
            await self.windowing.drain()
            await self.alerting.drain()

    async def command(self, command: Command) -> None:
        sent = Output(topics.COMMANDS, command.asset.encode(), command.to_bytes())
        self.log.commit([sent], self._clock())
        self.alerting.apply_commands()

    async def tick(self) -> None:
        """Run the timers, as the services do once a second."""
        async with self._busy:
            for runner in (self.windowing, self.alerting):
                await runner.drain()
                runner.tick()

    def restart(self) -> None:
        """Start both processors again from their stored state."""
        self.windowing.restart()
        self.alerting.restart()

    def conditions(self) -> dict[str, AssetCondition]:
        """Return the latest record of the condition topic for each asset."""
        latest = self.log.latest(topics.CONDITION)
        return {key.decode(): AssetCondition.from_bytes(value) for key, value in latest.items()}


def _log_only_warnings() -> None:
    """Outside a service, structlog would print every alert among a command's own output."""
    if not structlog.is_configured():
        structlog.configure(
            wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
            logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
        )
