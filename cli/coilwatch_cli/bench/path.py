"""The services' own code in one process, with a stopwatch on each stage.

Only Kafka and gRPC are missing: every record is still encoded, checked and decoded. The clock is
simulated, so that what is done once a second or once a minute has its true share of the cost.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.baseline.reservoir import CAPACITY
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.schema import topics
from coilwatch.schema.records import Output, Record, Tick
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.windows import Window
from coilwatch_alerting.processor import Alerting, Assignment
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.state_store import Store
from coilwatch_cli.bench.workload import CADENCE_NS, CADENCE_S, UNITS, Workload, spread
from coilwatch_gateway.validation import admit
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing
from coilwatch_windowing.progress import REMEMBERED_CAPTURES

_POLICY = Policy(commissioning=Commissioning(0, CAPACITY, load_coverage=0))


@dataclass(frozen=True)
class Past:
    """What the state topics hold at one moment."""

    time_ns: int
    windowing: Mapping[bytes, bytes] = field(default_factory=dict)
    alerting: Mapping[bytes, bytes] = field(default_factory=dict)

    def of_fleet(self, assets: int) -> "Past":
        return Past(self.time_ns, spread(self.windowing, assets), spread(self.alerting, assets))


class Stopwatch:
    """Counts the process's CPU time. A stage within another is not counted in that one too."""

    def __init__(self, stages: Sequence[str]) -> None:
        self.spent_ns = Counter(dict.fromkeys(stages, 0))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start_ns = time.process_time_ns() - self.spent_ns.total()
        yield
        self.spent_ns[name] += time.process_time_ns() - self.spent_ns.total() - start_ns


class _TimedJudge:
    answering = True
    absent = False

    def __init__(self, classifier: Classifier, stopwatch: Stopwatch) -> None:
        self.model: str = classifier.architecture
        self._classifier, self._stopwatch = classifier, stopwatch

    async def predict(self, windows: Iterable[Window]) -> list[Prediction]:
        with self._stopwatch.stage(self.model):
            return self._classifier.classify(list(windows))


class Path:
    def __init__(
        self,
        workload: Workload,
        classifiers: Sequence[Classifier],
        assets: int,
        past: Past,
        batch: int = BATCH,
    ) -> None:
        models = [classifier.architecture for classifier in classifiers]
        self.stopwatch = Stopwatch(["gateway", "windowing", *models, "alerting"])
        self.records: Counter[topics.Topic] = Counter()
        self.bytes: Counter[topics.Topic] = Counter()
        self.now_ns = past.time_ns
        judges = [_TimedJudge(classifier, self.stopwatch) for classifier in classifiers]
        self.store = Store(past.alerting, lambda _: _POLICY)
        self._alerting = Alerting(Assignment(0, 1), self.store, judges, lambda: self.now_ns)
        self._windowing = Windowing(BufferLimits(), past.windowing)
        self.aligner = self._windowing.aligner
        self._workload, self._assets, self._batch = workload, assets, batch
        self._offsets = count()

    async def play_round(self) -> list[Output]:
        """Take one burst from every asset, and return the state that must be stored."""
        origin_ns, stored = self.now_ns, []
        self.now_ns += CADENCE_NS
        for first in range(0, self._assets, self._batch):
            sent = [
                request.SerializeToString()
                for number in range(first, min(first + self._batch, self._assets))
                for request in self._workload.requests(number, origin_ns)
            ]
            stored += await self._take(sent)
        with self.stopwatch.stage("alerting"):
            for _ in range(CADENCE_S):
                self._route(self._windowing.on_tick(Tick(self.now_ns)).outputs)
                self._route(self._alerting.on_tick(Tick(self.now_ns)).outputs)
        return stored

    def forget_costs(self) -> None:
        self.stopwatch.spent_ns = Counter(dict.fromkeys(self.stopwatch.spent_ns, 0))
        self.records, self.bytes = Counter(), Counter()

    async def _take(self, sent: list[bytes]) -> list[Output]:
        with self.stopwatch.stage("gateway"):
            admitted = [admit(pb.PushRequest.FromString(one), self.now_ns)[0] for one in sent]
        samples = self._route(admitted, topics.SAMPLES)
        with self.stopwatch.stage("windowing"):
            cut = await self._windowing.process(samples)
        windows = self._route(cut.outputs, topics.WINDOWS)
        with self.stopwatch.stage("alerting"):
            judged = await self._alerting.process(windows)
        self._route(judged.outputs)
        states = topics.WINDOWING_STATE, topics.ALERTING_STATE
        return [output for output in cut.outputs + judged.outputs if output.topic in states]

    def _route(self, outputs: list[Output], onward: topics.Topic | None = None) -> list[Record]:
        for output in outputs:
            self.records[output.topic] += 1
            self.bytes[output.topic] += len(output.key) + len(output.value)
        return [
            Record(output.topic, 0, next(self._offsets), self.now_ns, output.key, output.value)
            for output in outputs
            if output.topic == onward
        ]


async def mature(workload: Workload, classifiers: Sequence[Classifier]) -> Past:
    """Run one asset of each unit until its baseline is frozen and its state has stopped growing.

    A new asset is cheaper than one in service, which is the one that a user must pay for.
    """
    rounds = REMEMBERED_CAPTURES
    path = Path(workload, classifiers, UNITS, Past(time.time_ns() - (rounds + 1) * CADENCE_NS))
    latest: dict[topics.Topic, dict[bytes, bytes]] = {}
    for _ in range(rounds):
        for output in await path.play_round():
            latest.setdefault(output.topic, {})[output.key] = output.value
    windowing, alerting = (
        {key: value for key, value in latest[topic].items() if value}
        for topic in (topics.WINDOWING_STATE, topics.ALERTING_STATE)
    )
    return Past(path.now_ns, windowing, alerting)
