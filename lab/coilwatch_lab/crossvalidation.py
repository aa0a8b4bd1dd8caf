"""Grouped cross-validation: every window is judged by a model that never saw its group."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.models.classifier import Classifier
from coilwatch_lab.evaluation import Evaluation, evaluate, join
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.references import HealthyGroups
from coilwatch_lab.training.folds import FOLDS, assign_folds
from coilwatch_lab.training.pipeline import train_once
from coilwatch_lab.training.table import check_labels, check_layout

_log = logging.getLogger(__name__)


def group_splits(
    examples: Sequence[Example], folds: int = FOLDS
) -> list[tuple[list[Example], list[Example]]]:
    """Return each fold's training and test windows. With few groups, each is a fold."""
    if any(example.generated for example in examples):
        raise ValueError("generate windows inside each fold, from its training windows alone")
    groups = [example.group for example in examples]
    if len(set(groups)) < 2:
        raise BadInputError(
            f"{examples[0].recording} and every other recording are in the group {groups[0]!r}, "
            "and cross-validation leaves out a group at a time. Give each unit, day or "
            "sitting a group of its own."
        )
    assigned = assign_folds(groups, [example.label for example in examples], folds)
    return [
        (
            [examples[row] for row in np.flatnonzero(assigned != fold).tolist()],
            [examples[row] for row in np.flatnonzero(assigned == fold).tolist()],
        )
        for fold in np.unique(assigned)
    ]


def cross_validate(
    examples: Sequence[Example], settings: Settings, cache: Path, folds: int = FOLDS
) -> Evaluation:
    """Each fold's bundle stays in `cache`, so a second call trains only what the first did not."""
    labels, is_relative = check_labels(examples), settings.recipe.view.is_relative
    layout = {} if is_relative else check_layout(examples)
    splits = group_splits(examples, folds)
    for training, test in splits:
        learnt = check_labels(training)
        for label, example in {one.label: one for one in test if one.label not in learnt}.items():
            _log.warning(
                "%s: no other fold has %r, so it counts as wrong", example.recording, label
            )
        if layout and (missing := set(layout) - set(check_layout(training))):
            raise BadInputError(
                f"only the fold of group {test[0].group!r} has {missing.pop()}. Name the kinds "
                "that several groups have with --signal."
            )
    parts = []
    for fold, (training, test) in enumerate(splits):
        out = cache / f"fold-{fold + 1}"
        train_once(training, settings, out)
        judged = HealthyGroups(test).referenced(test) if is_relative else test
        parts.append(evaluate(Classifier(out), judged))
    # A model that started from the shipped one has its classes too.
    labels = tuple(dict.fromkeys([*labels, *(label for part in parts for label in part.labels)]))
    for fold, part in enumerate(parts):
        probabilities = np.zeros((part.windows, len(labels)), np.float32)
        probabilities[:, [labels.index(label) for label in part.labels]] = part.probabilities
        numbers = part.folds + fold
        parts[fold] = replace(part, labels=labels, probabilities=probabilities, folds=numbers)
    return replace(
        join(parts),
        models=tuple(part.models[0] for part in parts),
        samples={label: one for part in reversed(parts) for label, one in part.samples.items()},
        skipped=dict(sum((Counter(part.skipped) for part in parts), Counter[str]())),
    )
