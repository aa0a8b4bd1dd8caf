"""A model's verdicts on labelled windows that it never saw, and the scores that follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.features.model_features import Floats, centred, rms
from coilwatch.models.bundle import Manifest
from coilwatch.models.classifier import Classifier, Workings
from coilwatch.models.diagnosis import batches
from coilwatch.models.inputs import branch_of
from coilwatch.schema.verdicts import BAD_DATA, UNKNOWN, is_fault
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example

Names = NDArray[np.str_]

_RAW_POINTS = 256
_CALIBRATION_BINS = 10


class NothingToJudgeError(BadInputError):
    """No window fits this model, though another model may take them."""


@dataclass(frozen=True)
class ClassScore:
    label: str
    windows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every array has a row for each window that the model could run on."""

    truth: Names
    groups: Names
    recordings: Names
    folds: NDArray[np.int64]
    """Which of `models` judged the window. Embeddings compare only within a fold."""
    likeliest: Names
    """The class of highest probability, by which peers count accuracy."""
    verdicts: Names
    """What the product says: `likeliest`, or `unknown`."""
    by_network: Names
    by_indicators: Names
    alone: Names
    """(windows, kinds): the likeliest class by each source alone, or "" where it is absent."""
    probabilities: Floats
    """(windows, labels)."""
    novelty: Floats
    source_weights: Floats
    """(windows, kinds), 0 for an absent source."""
    inputs: Floats
    """The waveforms of all sources, thinned and joined: the features before any learning."""
    embeddings: Floats
    labels: tuple[str, ...]
    """The models' classes. `truth` may hold others."""
    kinds: tuple[Kind, ...]
    models: tuple[Manifest, ...]
    """Their `provenance` holds the training curves and the scores of the GAF heads."""
    samples: dict[str, dict[Kind, Floats]] = field(default_factory=dict)
    """One window's signals for each true label."""
    skipped: dict[str, int] = field(default_factory=dict)
    """The windows that were `bad_data`, `not_applicable`, or `unknown` for want of a reference."""
    simulated: bool = False
    """Whether any window came from the simulator."""

    @property
    def windows(self) -> int:
        return len(self.truth)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.likeliest == self.truth))

    @property
    def unknown_share(self) -> float:
        return float(np.mean(self.verdicts == UNKNOWN))

    @property
    def wrong_fault_share(self) -> float:
        """Of the windows, those whose verdict names a fault that they do not have."""
        faults = [label for label in self.labels if is_fault(label)]
        return float(np.mean(np.isin(self.verdicts, faults) & (self.verdicts != self.truth)))

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten bins of confidence."""
        confidence = self.probabilities.max(axis=1)
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, confidence - (self.likeliest == self.truth))
        return float(np.abs(gaps).sum() / self.windows)

    @property
    def classes(self) -> list[ClassScore]:
        scores = []
        for label in dict.fromkeys([*self.labels, *self.truth.tolist()]):
            true, named = self.truth == label, self.likeliest == label
            right, windows, calls = int((true & named).sum()), int(true.sum()), int(named.sum())
            shares = right / max(calls, 1), right / max(windows, 1)
            scores.append(ClassScore(label, windows, *shares, 2 * right / max(windows + calls, 1)))
        return scores


def evaluate(classifier: Classifier, examples: Iterable[Example]) -> Evaluation:
    """Judge real windows, a batch at a time."""
    parts, skipped = [], dict[str, int]()
    samples: dict[str, dict[Kind, Floats]] = {}
    for batch in batches(examples):
        if any(example.generated for example in batch):
            raise ValueError("a model is never tested on generated windows")
        judged = []
        workings = _examine(classifier, batch)
        for example, working in zip(batch, workings, strict=True):
            if working.prediction.probabilities:
                judged.append((example, working))
                samples.setdefault(example.label, dict(example.window.signals))
            else:
                skipped[working.prediction.label] = skipped.get(working.prediction.label, 0) + 1
        if judged:
            parts.append(_tabulate(classifier, *zip(*judged, strict=True)))
    if not parts and not skipped:
        raise NothingToJudgeError("no recording could be read")
    if not parts and UNKNOWN in skipped:
        raise NothingToJudgeError(
            f"the {classifier.name} model judges a window against its unit's healthy reference. "
            "Give each group other recordings with the label `normal`."
        )
    if not parts:
        inputs = classifier.manifest.inputs
        layout = " or ".join(f"{kind} with {inputs[kind].channels} channel(s)" for kind in inputs)
        cause = "has a defect" if BAD_DATA in skipped else "has another layout"
        raise NothingToJudgeError(
            f"the {classifier.name} model takes {layout}, and every window {cause}. Check --signal."
        )
    return replace(join(parts), models=(classifier.manifest,), samples=samples, skipped=skipped)


def join(parts: Sequence[Evaluation]) -> Evaluation:
    """Stack the rows of evaluations that have the same labels and kinds."""
    simulated = any(part.simulated for part in parts)
    names = [item.name for item in fields(Evaluation)]
    stacked = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in names
        if isinstance(getattr(parts[0], name), np.ndarray)
    }
    return replace(parts[0], simulated=simulated, **stacked)  # type: ignore[arg-type]


def _examine(
    classifier: Classifier, examples: Sequence[Example], only: Sequence[Kind] = tuple(Kind)
) -> list[Workings]:
    windows, references = [one.window for one in examples], [one.reference for one in examples]
    return classifier.examine(windows, only, references)


def _tabulate(
    classifier: Classifier, examples: Sequence[Example], workings: Sequence[Workings]
) -> Evaluation:
    predictions = [working.prediction for working in workings]
    kinds, view = classifier.kinds, classifier.manifest.view
    each = [_examine(classifier, examples, [kind]) for kind in kinds] if kinds[1:] else [workings]
    weights = [{branch_of(k, view): w for k, w in p.source_weights.items()} for p in predictions]
    return Evaluation(
        truth=np.array([example.label for example in examples]),
        groups=np.array([example.group for example in examples]),
        recordings=np.array([example.recording for example in examples]),
        folds=np.zeros(len(examples), np.int64),
        likeliest=_likeliest(workings),
        verdicts=np.array([prediction.label for prediction in predictions]),
        by_network=np.array([working.by_network for working in workings]),
        by_indicators=np.array([working.by_indicators for working in workings]),
        alone=np.stack([_likeliest(found) for found in each], axis=1),
        probabilities=np.array([list(one.probabilities.values()) for one in predictions], "f4"),
        novelty=np.array([working.novelty for working in workings], "f4"),
        source_weights=np.array([[one.get(kind, 0) for kind in kinds] for one in weights], "f4"),
        inputs=np.stack([_raw(classifier, *pair) for pair in zip(examples, workings, strict=True)]),
        embeddings=np.stack([working.embedding for working in workings]),
        labels=classifier.labels,
        kinds=kinds,
        models=(),
        simulated=any(example.simulated for example in examples),
    )


def _likeliest(workings: Sequence[Workings]) -> Names:
    shares = (working.prediction.probabilities for working in workings)
    return np.array([max(share, key=share.__getitem__, default="") for share in shares])


def _raw(classifier: Classifier, example: Example, working: Workings) -> Floats:
    parts = []
    for kind, source in classifier.manifest.inputs.items():
        points = np.zeros((source.channels, _RAW_POINTS), np.float32)
        if kind in working.prediction.source_weights.keys() & example.window.signals.keys():
            signal = example.window.signals[kind][None, : source.channels]
            points = (centred(signal) / rms(signal))[0, :, :: POINTS // _RAW_POINTS]
        parts.append(points.ravel())
    return np.concatenate(parts)
