"""The work of `coilwatch generate`: writes generated windows, and measures their fidelity."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.features.model_features import Floats
from coilwatch.signals.recipe import RECIPE
from coilwatch.signals.sources import Kind
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.fidelity import Fidelity, compare
from coilwatch_lab.diffusion.generator import stack
from coilwatch_lab.diffusion.oversampling import generate
from coilwatch_lab.examples import MAX_WINDOWS, Example
from coilwatch_lab.training.channel_order import in_one_order
from coilwatch_lab.training.table import check_labels, check_layout

FORMAT = 1
WINDOWS = "generated.npz"
_GENERATORS = "generators"


@dataclass(frozen=True, eq=False)
class Comparison:
    """The real and the generated windows of one source of one class."""

    kind: Kind
    label: str
    real: Floats
    generated: Floats
    fidelity: Fidelity


def preview(
    examples: Sequence[Example], per_class: int, design: Design, seed: int, out: Path
) -> list[Comparison]:
    """Generate into `out`, carrying on from whatever an earlier call left there."""
    labels, kinds = check_labels(examples), check_layout(examples)
    examples = in_one_order(examples)
    if per_class * len(labels) > MAX_WINDOWS:
        raise BadInputError(
            f"{per_class} windows for each of {len(labels)} classes are more than {MAX_WINDOWS}. "
            "Lower --per-class."
        )
    try:
        counts = Counter(dict.fromkeys(labels, per_class))
        made = generate(examples, counts, design, seed, out / _GENERATORS)
        _write(made, out / WINDOWS)
    except OSError as error:
        raise BadInputError(
            f"{out} cannot be written: {error.strerror}. Choose another folder."
        ) from error
    grouped: dict[tuple[Kind, str, bool], list[Example]] = defaultdict(list)
    for one in [*examples, *made]:
        for kind in one.window.signals:
            grouped[kind, one.label, one.generated].append(one)
    comparisons = []
    for kind in kinds:
        for label in labels:
            if grouped[kind, label, True]:
                real, new = (stack(kind, grouped[kind, label, mark]) for mark in (False, True))
                comparisons.append(Comparison(kind, label, real, new, compare(real, new)))
    return comparisons


def holds_generated_windows(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return {"generated.npy", "recipe.npy"} <= set(archive.namelist())


def _write(made: Sequence[Example], path: Path) -> None:
    """In no format that a manifest can name, so that these windows cannot join a test set."""
    arrays: dict[str, Any] = {}
    for kind in Kind:
        if having := [one for one in made if kind in one.window.signals]:
            arrays[kind] = stack(kind, having)
            arrays[f"{kind}_labels"] = [one.label for one in having]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, format=FORMAT, recipe=RECIPE, generated=True, **arrays)
