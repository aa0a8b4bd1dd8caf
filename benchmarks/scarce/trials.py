"""One trial: a few real windows, filled up by one method, a classifier, and its scores."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from coilwatch.models.classifier import Classifier
from coilwatch_lab.caching import cached_json, code_key
from coilwatch_lab.diffusion.designs import DESIGNS
from coilwatch_lab.diffusion.oversampling import fill_classes
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import fingerprint, train

_DEFAULT = DESIGNS["default"]
GENERATORS = {
    "diffusion": _DEFAULT,
    "no blur": replace(_DEFAULT, blur=0.0),
    "diffusion and classic": _DEFAULT,
    "diffusion and noise": _DEFAULT,
    "untrained": replace(_DEFAULT, steps=1, learning_rate=0.0, sampling_steps=1),
    "longer": replace(_DEFAULT, steps=3 * _DEFAULT.steps),
    "no template": replace(_DEFAULT, templated=False),
    "noise target": replace(_DEFAULT, target="noise"),
}


@dataclass(frozen=True)
class TrialScore:
    accuracy: float
    by_network: float
    by_indicators: float
    unknown_share: float


@dataclass(frozen=True)
class TrialOutcome:
    validation: TrialScore | None
    test: TrialScore
    cpu_s: float
    """With the generators', unless an earlier trial had already run them."""


@dataclass(frozen=True, eq=False)
class GroupSplit:
    """Three sets of windows that share no group."""

    training: Sequence[Example]
    validation: Sequence[Example]
    test: Sequence[Example]


def generated(training: Sequence[Example], method: str, seed: int, cache: Path) -> list[Example]:
    """Return what `train --augment diffusion` would add, with the design that `method` names."""
    return fill_classes(training, GENERATORS[method], seed, cache / "generators")


def run_trial(parts: GroupSplit, method: str, settings: Settings, cache: Path) -> TrialOutcome:
    """Train and score, unless the cache holds the outcome of just this trial."""
    mixed_with = method.partition(" and ")[2]
    settings = replace(settings, augment=mixed_with or ("none" if method in GENERATORS else method))
    everything = [*parts.training, *parts.validation, *parts.test]
    key = fingerprint(everything, settings), len(parts.training), GENERATORS.get(method)

    def measure() -> object:
        started_s = time.process_time()
        added = generated(parts.training, method, settings.seed, cache) if key[2] else []
        if mixed_with:
            # Half of them leave room in each class, which training fills by the other method.
            halved = np.random.default_rng(settings.seed).permutation(len(added))[::2]
            added = [added[place] for place in halved]
        with TemporaryDirectory() as folder:
            train([*parts.training, *added], settings, Path(folder))
            classifier = Classifier(Path(folder))
        validation = _score(classifier, parts.validation) if parts.validation else None
        test = _score(classifier, parts.test)
        return asdict(TrialOutcome(validation, test, time.process_time() - started_s))

    kept = cached_json(cache, (key, code_key("benchmarks.scarce")), measure)
    validation = TrialScore(**kept["validation"]) if kept["validation"] else None
    return TrialOutcome(validation, TrialScore(**kept["test"]), kept["cpu_s"])


def _score(classifier: Classifier, examples: Sequence[Example]) -> TrialScore:
    scores = evaluate(classifier, examples)
    return TrialScore(
        scores.accuracy,
        float(np.mean(scores.by_network == scores.truth)),
        float(np.mean(scores.by_indicators == scores.truth)),
        scores.unknown_share,
    )
