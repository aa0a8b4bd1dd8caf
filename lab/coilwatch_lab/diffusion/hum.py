"""The pre-trained generator of vibration and sound: how a class changes a unit's healthy hum.

Its network diffuses the difference between a window's profile and a reference, and is told the
class and that reference. A real window is then filtered to the profile that was drawn.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from coilwatch.features.model_features import Floats
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.sources import Kind
from coilwatch_lab.caching import training_code_key
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.fitting import TrainingSet, fit
from coilwatch_lab.diffusion.generator import digest, stack
from coilwatch_lab.diffusion.profiles import COLUMNS, ROWS, impose, profile
from coilwatch_lab.examples import Example
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.simulator.wide.corpus import WIDE_LABELS
from coilwatch_lab.training.checkpoints import SUFFIX

HUM_KINDS = frozenset({Kind.VIBRATION, Kind.SOUND})
PRETRAINING = Design(
    widths=(96, 128, 160),
    patch=8,
    target="velocity",
    steps=10_000,
    batch=512,
    learning_rate=2e-3,
    averaging=0.998,
    sampling_steps=20,
    threads=None,
    blur=0.0,
    points=COLUMNS,
)
_ADAPTATION = replace(PRETRAINING, batch=24, learning_rate=3e-4, averaging=0.0)
_USUAL_CHANGE = 0.5
"""Nepers. Over it, the changes have a variance near 1."""
_MOST_CHANGE = 5.0
_OTHER_CLASS_SHARE = 1 / 3
"""Of the drawn change. In full, a year's loads and events would blur classes that lie close."""
_BATCH = 128


def new_denoiser(design: Design = PRETRAINING) -> Denoiser:
    return Denoiser(design, ROWS, len(WIDE_LABELS), _MOST_CHANGE / _USUAL_CHANGE, given=ROWS)


def changes(profiles: Floats, labels: Integers, references: Floats) -> TrainingSet:
    """Return what the network learns: how each profile differs from its reference."""
    return TrainingSet((profiles - references) / _USUAL_CHANGE, labels, _shown(references))


class HumGenerator:
    """For one kind of source at one site.

    Windows in `held_out` are not adapted to, and share no reference with the others.
    """

    def __init__(self, kind: Kind, real: Sequence[Example], held_out: Collection[Example]) -> None:
        self._kind, self._held_out = kind, held_out
        self._profiles = {one: profile(stack(kind, [one]))[0] for one in real}
        alike = defaultdict(list)
        for one, found in self._profiles.items():
            alike[one.label, one.group, one in held_out].append(found)
        self._means: dict[tuple[str, str, bool], Floats] = {
            key: np.mean(found, axis=0) for key, found in alike.items()
        }

    def load(self, weights: Path, steps: int, seed: int, checkpoints: Path) -> Denoiser:
        """Return the network, after so many steps of training on the site's windows."""
        denoiser = new_denoiser(replace(_ADAPTATION, steps=steps))
        denoiser.load_state_dict(torch.load(weights, weights_only=True))
        if steps:
            training = [one for one in self._profiles if one not in self._held_out]
            profiles = np.stack([self._profiles[one] for one in training])
            data = changes(profiles, *self._conditions([(one.label, one) for one in training]))
            run = repr((training_code_key(), steps, seed)).encode()
            stem = f"{self._kind}-{digest(run, weights.read_bytes(), profiles, data.labels)}"
            checkpoints.mkdir(parents=True, exist_ok=True)
            fit(denoiser, data, seed, checkpoints / f"{stem}{SUFFIX}", f"{self._kind} generator")
        return denoiser

    def draw(self, denoiser: Denoiser, wanted: Sequence[tuple[str, Example]], seed: int) -> Floats:
        """Return a window of each label, on the unit of the real window beside it."""
        random, parts = torch.Generator().manual_seed(seed), []
        for start in tqdm(range(0, len(wanted), _BATCH), f"sampling {self._kind}", unit="batch"):
            batch = wanted[start : start + _BATCH]
            labels, references = self._conditions(batch)
            told = torch.from_numpy(labels), torch.from_numpy(_shown(references))
            drawn = _USUAL_CHANGE * denoiser.sample(*told, random).numpy()
            drawn[[not self._is_known(*pair) for pair in batch]] *= _OTHER_CLASS_SHARE
            parts.append(impose(references + drawn, stack(self._kind, [one for _, one in batch])))
        return np.concatenate(parts)

    def _conditions(self, wanted: Sequence[tuple[str, Example]]) -> tuple[Integers, Floats]:
        """Return the classes and the references that the network is told.

        A class that the simulator lacks, or whose unit has no healthy window, is its own
        reference. The network then varies it as a healthy unit varies, but less.
        """
        labels, references = [], []
        for label, one in wanted:
            unit, is_known = (one.group, one in self._held_out), self._is_known(label, one)
            labels.append(WIDE_LABELS.index(label if is_known else NORMAL))
            references.append(self._means[NORMAL if is_known else label, *unit])
        return np.array(labels), np.stack(references)

    def _is_known(self, label: str, one: Example) -> bool:
        return label in WIDE_LABELS and (NORMAL, one.group, one in self._held_out) in self._means


def _shown(references: Floats) -> Floats:
    """Return the references without their level, which says only what unit a sensor reads in."""
    spectra = references[:, :2]
    levelled = (spectra - spectra.max(axis=(1, 2), keepdims=True)) / 2 + 2.5
    return np.concatenate([levelled, references[:, 2:]], axis=1)
