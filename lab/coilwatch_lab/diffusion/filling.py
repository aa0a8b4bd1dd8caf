"""Whole generated windows, each source by its own means, that bring the classes to one size."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, cycle, islice
from pathlib import Path

import numpy as np

from coilwatch.sources import Kind, Samples
from coilwatch_lab.augmentation import FILLED_CLASS
from coilwatch_lab.diffusion.designs import MAX_PER_CLASS, Design
from coilwatch_lab.diffusion.flux import enlarge_flux
from coilwatch_lab.diffusion.generator import diffuse
from coilwatch_lab.examples import Example
from coilwatch_lab.training.descent import tuned_processor
from coilwatch_lab.training.folds import inner_folds
from coilwatch_lab.training.table import check_labels, check_layout


def fill_classes(
    examples: Sequence[Example], design: Design, seed: int, checkpoints: Path
) -> list[Example]:
    """Return the generated windows to train a classifier on, beside `examples`.

    Every class ends at least half generated, or being generated would itself mean a rare fault.
    The network never sees the windows that will validate and calibrate the classifier.
    """
    check_labels(examples)
    check_layout(examples)
    sizes = Counter(example.label for example in examples)
    total = max(FILLED_CLASS, 2 * max(sizes.values()))
    counts = {label: min(total - size, MAX_PER_CLASS) for label, size in sizes.items()}
    taught = list(compress(examples, inner_folds(examples).splits[0][0]))
    return generate(
        taught, examples if design.templated else taught, counts, design, seed, checkpoints
    )


def generate(
    taught: Sequence[Example],
    models: Sequence[Example],
    counts: dict[str, int],
    design: Design,
    seed: int,
    checkpoints: Path,
) -> list[Example]:
    """Return `counts` new windows of each class, made after the `models` of that class in turn.

    Each has its model's sources, group and recording, so a fold leaves the two out together.
    """
    random = np.random.default_rng(seed)
    classes = defaultdict(list)
    for place in random.permutation(len(models)).tolist():
        classes[models[place].label].append(models[place])
    templates = [one for label, n in counts.items() for one in islice(cycle(classes[label]), n)]
    signals: list[dict[Kind, Samples]] = [{} for _ in templates]
    for kind in check_layout(models):
        having = [kind in template.window.signals for template in templates]
        if not (chosen := list(compress(templates, having))):
            continue
        if kind is Kind.FLUX:
            made = np.stack([enlarge_flux(template, random) for template in chosen])
        else:
            lessons = [one for one in taught if kind in one.window.signals]
            with tuned_processor(design.threads):
                made = diffuse(kind, lessons, chosen, design, seed, checkpoints)
        for sources, signal in zip(compress(signals, having), made, strict=True):
            sources[kind] = signal
    return [
        replace(template, window=replace(template.window, signals=sources), generated=True)
        for template, sources in zip(templates, signals, strict=True)
    ]
