"""The gateway, windowing, inference and alerting, joined by calls in place of Kafka and gRPC."""

import time
from collections.abc import Callable, Iterable
from itertools import count

from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output, Record, Tick
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.processor import Alerting, Assignment
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state_store import Store
from coilwatch_gateway.validation import admit
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing


class _LocalJudge:
    answering = True
    absent = False

    def __init__(self, classifier: Classifier) -> None:
        self.model: str = classifier.architecture
        self._classifier = classifier

    async def predict(self, windows: Iterable[Window]) -> list[Prediction]:
        return self._classifier.classify(list(windows))


class LocalPipeline:
    def __init__(
        self, classifiers: Iterable[Classifier], fleet: Fleet, publish: Callable[[Record], None]
    ) -> None:
        judges = [_LocalJudge(classifier) for classifier in classifiers]
        self._windowing = Windowing(BufferLimits(), {})
        self._alerting = Alerting(Assignment(0, 1), Store({}, fleet.policy_of), judges)
        self._publish = publish
        self._offsets = count()

    async def push(self, items: Iterable[Block | Reading]) -> None:
        admitted = [admit(protobuf.write_request(item), time.time_ns())[0] for item in items]
        cut = await self._windowing.process(self._route(admitted, topics.SAMPLES))
        judged = await self._alerting.process(self._route(cut.outputs, topics.WINDOWS))
        self._route(judged.outputs)

    async def command(self, command: Command) -> None:
        sent = Output(topics.COMMANDS, command.asset.encode(), command.to_bytes())
        self._route(self._alerting.apply_commands(self._route([sent], topics.COMMANDS)).outputs)

    def tick(self) -> None:
        self._route(self._alerting.on_tick(Tick(time.time_ns())).outputs)

    def _route(self, outputs: list[Output], onward: topics.Topic | None = None) -> list[Record]:
        """Publish every output, and return those of one topic as the next stage's records."""
        records = [
            Record(output.topic, 0, next(self._offsets), time.time_ns(), output.key, output.value)
            for output in outputs
        ]
        for record in records:
            self._publish(record)
        return [record for record in records if record.topic == onward]
