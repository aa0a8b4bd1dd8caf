"""One verdict for a whole recording, from those of its windows."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.reference import reference_of
from coilwatch.features.condition_indicators import measure_all
from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.models.inputs import branch_of
from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import BAD_DATA, NORMAL, UNKNOWN, Prediction, is_fault, majority
from coilwatch.signals.recipe import CYCLES, DEFAULT_LINE_HZ
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window

Item = TypeVar("Item")

_RUN = 6
"""Windows in about a second, which is what the alerting service takes a vote over."""
_DOUBTFUL_SHARE = 0.2
"""With so many windows that name faults, however scattered, a recording is not called normal."""


@dataclass(frozen=True)
class Diagnosis:
    model: str
    version: str
    label: str
    """A fault that has the majority of the valid windows, or of any one second of them. Else what
    has the majority, or `unknown` if nothing has."""
    confidence: float
    """The mean probability of `label` over the windows that decided it; 0 when it is no class."""
    windows: dict[str, int]
    """How many windows got each verdict, the commonest first."""
    during_s: tuple[float, float] | None = None
    """From the first to the last sign of a fault that only a part of the recording shows."""
    cannot_see: tuple[str, ...] = ()
    """With `normal`, the model's own faults that the sources which it judged would not show."""
    awaits_reference: bool = False
    """The label is `unknown` only because no baseline gave a reference."""
    source_weights: dict[Kind, float] = field(default_factory=dict)
    """The mean share that each source had in the windows' verdicts."""


class Tally:
    """Counts one model's predictions, in memory that does not grow with their number."""

    def __init__(self, model: str, version: str) -> None:
        self._model, self._version = model, version
        self._counts: Counter[str] = Counter()
        self._probabilities: dict[str, float] = defaultdict(float)
        self._confidences: dict[str, float] = defaultdict(float)
        self._awaiting = 0
        self._weights: dict[Kind, float] = defaultdict(float)
        self._recent: deque[str] = deque(maxlen=_RUN)
        self._spans: dict[str, range] = {}
        self.sources: Counter[frozenset[Kind]] = Counter()
        """How many windows were judged by each set of sources."""

    def add(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._counts[prediction.label] += 1
            self._awaiting += prediction.awaits_reference
            self._confidences[prediction.label] += prediction.confidence
            for label, probability in prediction.probabilities.items():
                self._probabilities[label] += probability
            if prediction.source_weights:
                self.sources[frozenset(prediction.source_weights)] += 1
            for kind, weight in prediction.source_weights.items():
                self._weights[kind] += weight
            self._follow(prediction)

    @property
    def source_weights(self) -> dict[Kind, float]:
        return {kind: round(sum_ / self.sources.total(), 4) for kind, sum_ in self._weights.items()}

    def diagnosis(self, window_s: float = CYCLES / DEFAULT_LINE_HZ) -> Diagnosis:
        counts = dict(self._counts.most_common())
        valid = Counter({label: count for label, count in counts.items() if label != BAD_DATA})
        if not valid:
            return Diagnosis(self._model, self._version, BAD_DATA, 0.0, counts)
        label = majority(valid, valid.total()) or UNKNOWN
        if self._spans and not is_fault(label):
            fault = max(self._spans, key=valid.__getitem__)
            confidence, span = self._confidences[fault] / valid[fault], self._spans[fault]
            during_s = round(span.start * window_s, 2), round(span.stop * window_s, 2)
            return Diagnosis(self._model, self._version, fault, confidence, counts, during_s)
        faulty = sum(count for name, count in valid.items() if is_fault(name))
        if label == NORMAL and faulty >= max(_RUN / 2, _DOUBTFUL_SHARE * valid.total()):
            label = UNKNOWN
        confidence = 0.0 if label == UNKNOWN else self._probabilities.get(label, 0) / valid.total()
        awaits = label == UNKNOWN and 2 * self._awaiting > valid.total()
        said = Diagnosis(self._model, self._version, label, confidence, counts)
        return replace(said, awaits_reference=awaits)

    def _follow(self, prediction: Prediction) -> None:
        """Note where a fault has the majority of a second."""
        self._recent.append(prediction.label)
        label, end = self._recent[-1], self._counts.total()
        if (
            is_fault(label)
            and len(self._recent) == _RUN
            and majority(Counter(self._recent), _RUN) == label
        ):
            first = self._spans.get(label, range(end - _RUN + self._recent.index(label), end)).start
            self._spans[label] = range(first, end)


def diagnose(
    windows: Iterable[Window], classifiers: Sequence[Classifier], baseline: Baseline | None = None
) -> list[Diagnosis]:
    """The windows' channels must have the names that `baseline` learnt them by."""
    tallies = {each: Tally(each.name, each.version) for each in classifiers}
    line_hz = DEFAULT_LINE_HZ
    for batch in batches(windows):
        line_hz = batch[0].capture.line_hz
        references = references_for(batch, classifiers, baseline)
        for classifier, tally in tallies.items():
            tally.add(classifier.classify(batch, references))
    return [_verdict(classifier, tally, line_hz) for classifier, tally in tallies.items()]


def references_for(
    windows: Sequence[Window], classifiers: Sequence[Classifier], baseline: Baseline | None
) -> list[Reference]:
    """Return a reference for each window of a file, or none if none is to be had or needed."""
    if baseline is None or not any(classifier.is_relative for classifier in classifiers):
        return []
    measured = zip(windows, measure_all(windows), strict=True)
    return [reference_of(baseline, w.capture, found) for w, found in measured]


def _verdict(classifier: Classifier, tally: Tally, line_hz: float) -> Diagnosis:
    verdict = replace(tally.diagnosis(CYCLES / line_hz), source_weights=tally.source_weights)
    if verdict.label != NORMAL:
        return verdict
    ((usual, _),) = tally.sources.most_common(1)
    branches = {branch_of(kind, classifier.manifest.view) for kind in usual}
    blends = [blend for blend in classifier.manifest.blends if set(blend.kinds) == branches]
    return replace(verdict, cannot_see=tuple(fault for blend in blends for fault in blend.blind))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, BATCH)):
        yield batch
