"""Oversampling: generates whole windows until the classes are of one size."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress, cycle, islice
from pathlib import Path

import numpy as np

from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.sources import Kind, Samples
from coilwatch_lab.augmentation import FILLED_CLASS, alter
from coilwatch_lab.diffusion.designs import MAX_PER_CLASS, Design
from coilwatch_lab.diffusion.generator import diffuse
from coilwatch_lab.diffusion.hum import HUM_KINDS, HumGenerator
from coilwatch_lab.diffusion.sinusoids import new_sinusoids
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.wide.corpus import WIDE_LABELS
from coilwatch_lab.training.folds import inner_folds
from coilwatch_lab.training.loop import torch_threads
from coilwatch_lab.training.table import check_labels, check_layout


def fill_classes(
    examples: Sequence[Example], design: Design, seed: int, checkpoints: Path
) -> list[Example]:
    """Return the generated windows to train a classifier on, beside `examples`.

    Every class ends at least half generated, or being generated would itself mean a rare fault.
    No network learns from the windows that will validate and calibrate the classifier.
    """
    check_labels(examples)
    check_layout(examples)
    sizes = Counter(example.label for example in examples)
    total = max(FILLED_CLASS, 2 * max(sizes.values()))
    counts = {label: min(total - size, MAX_PER_CLASS) for label, size in sizes.items()}
    training = list(compress(examples, inner_folds(examples).splits[0][0]))
    if not design.hum_weights:
        return generate(training, counts, design, seed, checkpoints)
    made = generate(examples, counts, design, seed, checkpoints, set(examples) - set(training))
    random = np.random.default_rng([seed, 1])
    return [alter(one, "varied", Settings.noise_level, random) for one in made]


def generate(
    real: Sequence[Example],
    counts: dict[str, int],
    design: Design,
    seed: int,
    checkpoints: Path,
    held_out: Collection[Example] = (),
) -> list[Example]:
    """Return `counts` new windows of each class, each made after a real one, its original.

    Each has its original's sources, group and recording, so a fold leaves the two out together.
    """
    random = np.random.default_rng(seed)
    classes = defaultdict(list)
    for place in random.permutation(len(real)).tolist():
        classes[real[place].label].append(real[place])
    # Only hum can be given a fault that it lacks. A healthy flux would contradict the label.
    is_hum = design.hum_weights and HUM_KINDS.issuperset(check_layout(real))
    healthy = classes[NORMAL] if is_hum else []
    wanted = [
        (label, original)
        for label, count in counts.items()
        for original in islice(cycle(_originals(label, classes[label], healthy)), count)
    ]
    signals: list[dict[Kind, Samples]] = [{} for _ in wanted]
    for kind in check_layout(real):
        having = [kind in original.window.signals for _, original in wanted]
        if not (chosen := list(compress(wanted, having))):
            continue
        with_kind = [one for one in real if kind in one.window.signals]
        with torch_threads(design.threads):
            if kind.definition.peaks_per_cycle == 1:
                made = np.stack([new_sinusoids(kind, original, random) for _, original in chosen])
            elif kind in HUM_KINDS and design.hum_weights:
                hum = HumGenerator(kind, with_kind, held_out)
                denoiser = hum.load(design.hum_weights, design.adaptation_steps, seed, checkpoints)
                made = hum.draw(denoiser, chosen, seed)
            else:
                training = [one for one in with_kind if one not in held_out]
                labels = [label for label, _ in chosen]
                made = diffuse(kind, training, labels, design, seed, checkpoints)
        for sources, signal in zip(compress(signals, having), made, strict=True):
            sources[kind] = signal
    return [
        replace(one, label=label, window=replace(one.window, signals=sources), generated=True)
        for (label, one), sources in zip(wanted, signals, strict=True)
    ]


def _originals(label: str, members: list[Example], healthy: list[Example]) -> list[Example]:
    """A fault that the generator knows is shown on every unit, even one that never had it."""
    return [*members, *healthy] if label in WIDE_LABELS and label != NORMAL else members
