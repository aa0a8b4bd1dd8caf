"""Trains a denoiser on one kind of source, and samples new windows from it."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from coilwatch.features.model_features import Floats, centred, rms
from coilwatch.signals.sources import Kind
from coilwatch_lab.caching import training_code_key
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.fitting import fit
from coilwatch_lab.diffusion.templates import apply_spectrum, timing
from coilwatch_lab.examples import Example
from coilwatch_lab.training.checkpoints import SUFFIX

_BATCH = 32


def diffuse(
    kind: Kind,
    real: Sequence[Example],
    templates: Sequence[Example],
    design: Design,
    seed: int,
    checkpoints: Path,
) -> Floats:
    """Return a window of each template's class. The network sees `real` and nothing else."""
    names, labels = np.unique([one.label for one in real], return_inverse=True)
    wanted = np.searchsorted(names, [one.label for one in templates])
    signals = stack(kind, real)
    classes = [signals[labels == label] for label in range(len(names))]
    # Each class is learnt at a variance of 1, or the quiet ones would count for nothing.
    levels = np.stack([np.sqrt((rms(members) ** 2).mean(axis=0)) for members in classes])
    means = np.stack([members.mean(axis=(0, 2))[:, None] for members in classes])
    inputs = timing(kind, signals) if design.templated else centred(signals) / levels[labels]

    checkpoints.mkdir(parents=True, exist_ok=True)
    training = repr((training_code_key(), replace(design, sampling_steps=0), seed)).encode()
    stem = f"{kind}-{_digest(training, inputs, labels)}"
    denoiser = fit(
        inputs, labels, design, seed, checkpoints / f"{stem}{SUFFIX}", f"{kind} generator"
    )
    parts = []
    with tqdm(desc=f"sampling {kind}", total=len(templates), unit="window") as bar:
        for start in range(0, len(templates), _BATCH):
            batch = wanted[start : start + _BATCH]
            path = checkpoints / f"{stem}-{design.sampling_steps}-{start}-{_digest(batch)}.npy"
            if not path.exists():
                random = torch.Generator().manual_seed(int(_digest(np.array([seed, start])), 16))
                with path.with_suffix(".part").open("wb") as file:
                    np.save(file, denoiser.sample(torch.from_numpy(batch), random).numpy())
                path.with_suffix(".part").replace(path)
            drawn = np.load(path)
            if design.templated:
                parts.append(
                    apply_spectrum(kind, drawn, stack(kind, templates[start : start + _BATCH]))
                )
            else:
                parts.append(drawn * levels[batch] + means[batch])
            bar.update(len(batch))
    return np.concatenate(parts)


def stack(kind: Kind, examples: Sequence[Example]) -> Floats:
    return np.stack([one.window.signals[kind] for one in examples], dtype=np.float32)


def _digest(*parts: bytes | np.ndarray) -> str:
    return sha256(b"".join(np.asarray(part).tobytes() for part in parts)).hexdigest()[:15]
