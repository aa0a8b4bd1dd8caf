"""One verdict for a whole recording, from those of its windows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.schema.verdicts import BAD_DATA, UNKNOWN, Prediction
from coilwatch.signals.windows import Window

Item = TypeVar("Item")


@dataclass(frozen=True)
class Diagnosis:
    model: str
    version: str
    label: str
    """What more than half of the sound windows were called, or `unknown` if they disagree."""
    confidence: float
    """The mean over the sound windows of the probability of `label`; 0 when it is no class."""
    windows: dict[str, int]
    """How many windows got each verdict, the commonest first."""


class Tally:
    """Counts one model's predictions, in memory that does not grow with their number."""

    def __init__(self, model: str, version: str) -> None:
        self._model, self._version = model, version
        self._counts: Counter[str] = Counter()
        self._probabilities: dict[str, float] = {}

    def add(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._counts[prediction.label] += 1
            for label, probability in prediction.probabilities.items():
                self._probabilities[label] = self._probabilities.get(label, 0) + probability

    def diagnosis(self) -> Diagnosis:
        sound = Counter({name: count for name, count in self._counts.items() if name != BAD_DATA})
        label, confidence = BAD_DATA, 0.0
        if sound:
            label, count = sound.most_common(1)[0]
            label = label if 2 * count > sound.total() else UNKNOWN
            confidence = self._probabilities.get(label, 0) / sound.total()
        counts = dict(self._counts.most_common())
        return Diagnosis(self._model, self._version, label, confidence, counts)


def diagnose(windows: Iterable[Window], classifiers: Sequence[Classifier]) -> list[Diagnosis]:
    tallies = [Tally(classifier.architecture, classifier.version) for classifier in classifiers]
    for batch in batches(windows):
        for classifier, tally in zip(classifiers, tallies, strict=True):
            tally.add(classifier.classify(batch))
    return [tally.diagnosis() for tally in tallies]


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, BATCH)):
        yield batch
