"""Oversampling: generates whole windows until the classes are of one size."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, cycle, islice
from pathlib import Path

import numpy as np

from coilwatch.signals.sources import Kind, Samples
from coilwatch_lab.augmentation import FILLED_CLASS
from coilwatch_lab.diffusion.designs import MAX_PER_CLASS, Design
from coilwatch_lab.diffusion.generator import diffuse
from coilwatch_lab.diffusion.sinusoids import new_sinusoids
from coilwatch_lab.examples import Example
from coilwatch_lab.training.folds import inner_folds
from coilwatch_lab.training.loop import torch_threads
from coilwatch_lab.training.table import check_labels, check_layout

_STRENGTH_SPREAD = 0.7
"""The standard deviation of the factor's logarithm: about half to double."""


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
    training = list(compress(examples, inner_folds(examples).splits[0][0]))
    originals = examples if design.templated else training
    made = generate(training, originals, counts, design, seed, checkpoints)
    random = np.random.default_rng(seed)
    return [vary_strength(one, random) for one in made] if design.templated else made


def vary_strength(example: Example, random: np.random.Generator) -> Example:
    """Scale what rises above an ultrasound envelope's median, and leave its floor.

    One discharge is several times as strong as the next. Two templates seldom show that, and the
    classifier would take their strength for a mark of the class.
    """
    signals = dict(example.window.signals)
    if (envelope := signals.get(Kind.ULTRASOUND)) is None:
        return example
    floor = np.minimum(envelope, np.median(envelope, axis=1, keepdims=True))
    signals[Kind.ULTRASOUND] = floor + (envelope - floor) * random.lognormal(0, _STRENGTH_SPREAD)
    return replace(example, window=replace(example.window, signals=signals))


def generate(
    training: Sequence[Example],
    originals: Sequence[Example],
    counts: dict[str, int],
    design: Design,
    seed: int,
    checkpoints: Path,
) -> list[Example]:
    """Return `counts` new windows of each class, made after the `originals` of that class in turn.

    Each has its model's sources, group and recording, so a fold leaves the two out together.
    """
    random = np.random.default_rng(seed)
    classes = defaultdict(list)
    for place in random.permutation(len(originals)).tolist():
        classes[originals[place].label].append(originals[place])
    templates = [one for label, n in counts.items() for one in islice(cycle(classes[label]), n)]
    signals: list[dict[Kind, Samples]] = [{} for _ in templates]
    for kind in check_layout(originals):
        having = [kind in template.window.signals for template in templates]
        if not (chosen := list(compress(templates, having))):
            continue
        if kind.definition.peaks_per_cycle == 1:
            made = np.stack([new_sinusoids(kind, template, random) for template in chosen])
        else:
            having_kind = [one for one in training if kind in one.window.signals]
            with torch_threads(design.threads):
                made = diffuse(kind, having_kind, chosen, design, seed, checkpoints)
        for sources, signal in zip(compress(signals, having), made, strict=True):
            sources[kind] = signal
    return [
        replace(template, window=replace(template.window, signals=sources), generated=True)
        for template, sources in zip(templates, signals, strict=True)
    ]
