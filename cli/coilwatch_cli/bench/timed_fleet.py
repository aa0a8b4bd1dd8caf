"""The bench's fleet through the local pipeline, with a stopwatch on each stage.

Only Kafka and gRPC are missing. The clock is simulated, so that what is done once a second or once
a minute has its true share of the cost.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.baseline.reservoir import CAPACITY
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output, Record
from coilwatch.stream.local import ManualClock, MemoryLog
from coilwatch_alerting.rules.policy import Fleet, Policy
from coilwatch_cli.bench.workload import CADENCE_NS, CADENCE_S, UNITS, Workload, copy_state
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_windowing.progress import REMEMBERED_CAPTURES

_FLEET = Fleet(Policy(commissioning=Commissioning(0, CAPACITY, load_coverage=0)))


@dataclass(frozen=True)
class StoredState:
    """What the state topics hold at one moment."""

    time_ns: int
    windowing: Mapping[bytes, bytes] = field(default_factory=dict)
    alerting: Mapping[bytes, bytes] = field(default_factory=dict)

    def of_fleet(self, assets: int) -> "StoredState":
        windowing, alerting = copy_state(self.windowing, assets), copy_state(self.alerting, assets)
        return StoredState(self.time_ns, windowing, alerting)

    def outputs(self) -> list[Output]:
        states = {topics.WINDOWING_STATE: self.windowing, topics.ALERTING_STATE: self.alerting}
        return [Output(topic, *entry) for topic, state in states.items() for entry in state.items()]


class Stopwatch:
    """Counts the process's CPU time. A stage within another is not counted in that one too."""

    def __init__(self, stages: Sequence[str]) -> None:
        self.spent_ns = Counter(dict.fromkeys(stages, 0))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start_ns = time.process_time_ns() - self.spent_ns.total()
        yield
        self.spent_ns[name] += time.process_time_ns() - self.spent_ns.total() - start_ns


class TimedFleet:
    def __init__(
        self,
        workload: Workload,
        classifiers: Sequence[Classifier],
        assets: int,
        stored: StoredState,
        batch: int = BATCH,
    ) -> None:
        models = [classifier.name for classifier in classifiers]
        self.stopwatch = Stopwatch(["gateway", "windowing", *models, "alerting"])
        self.records: Counter[topics.Topic] = Counter()
        self.bytes: Counter[topics.Topic] = Counter()
        self._clock, log = ManualClock(stored.time_ns), MemoryLog()
        log.commit(stored.outputs(), stored.time_ns)
        timed = map(self._timed, classifiers)
        self.pipeline = LocalPipeline(timed, _FLEET, self._count, clock=self._clock, log=log)
        self._workload, self._assets, self._batch = workload, assets, batch

    async def play_round(self) -> None:
        """Take one burst from every asset."""
        origin_ns = self._clock.now_ns
        self._clock.now_ns += CADENCE_NS
        for first in range(0, self._assets, self._batch):
            sent = [
                protobuf.write_request(self._workload.burst(number, origin_ns)).SerializeToString()
                for number in range(first, min(first + self._batch, self._assets))
            ]
            with self.stopwatch.stage("gateway"):
                self.pipeline.admit(map(pb.PushRequest.FromString, sent))
            with self.stopwatch.stage("windowing"):
                await self.pipeline.windowing.drain()
            with self.stopwatch.stage("alerting"):
                await self.pipeline.alerting.drain()
        with self.stopwatch.stage("alerting"):
            for _ in range(CADENCE_S):
                await self.pipeline.tick()

    def reset_costs(self) -> None:
        self.stopwatch.spent_ns = Counter(dict.fromkeys(self.stopwatch.spent_ns, 0))
        self.records, self.bytes = Counter(), Counter()

    def stored(self) -> StoredState:
        states = map(self.pipeline.log.latest, (topics.WINDOWING_STATE, topics.ALERTING_STATE))
        return StoredState(self._clock.now_ns, *states)

    def _timed(self, classifier: Classifier) -> Classifier:
        timed = copy(classifier)
        stage = self.stopwatch.stage(classifier.name)
        timed.classify = stage(classifier.classify)  # type: ignore[method-assign]
        return timed

    def _count(self, record: Record) -> None:
        self.records[record.topic] += 1
        self.bytes[record.topic] += len(record.key) + len(record.value)


async def commissioned_state(
    workload: Workload,
    classifiers: Sequence[Classifier],
    earlier: Mapping[bytes, bytes] | None = None,
) -> StoredState:
    """Run one asset of each unit until its baseline is frozen and its state has stopped growing.

    A new asset is cheaper than one in service, which is the one that a user must pay for.
    `earlier` is alerting's state to start from.
    """
    rounds = REMEMBERED_CAPTURES
    start = StoredState(time.time_ns() - (rounds + 1) * CADENCE_NS, alerting=earlier or {})
    fleet = TimedFleet(workload, classifiers, UNITS, start)
    for _ in range(rounds):
        await fleet.play_round()
    return fleet.stored()
