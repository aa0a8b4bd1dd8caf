"""The paper's generator: trains a denoiser on one kind of waveform, and samples from it."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch

from coilwatch.features.model_features import Floats, centred, rms
from coilwatch.signals.sources import Kind
from coilwatch_lab.caching import training_code_key
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.fitting import TrainingSet, fit
from coilwatch_lab.examples import Example
from coilwatch_lab.progress import progress_bar
from coilwatch_lab.training.checkpoints import SUFFIX

_BATCH = 32
_PEAK_MARGIN = 1.5


def diffuse(
    kind: Kind,
    real: Sequence[Example],
    classes: Sequence[str],
    design: Design,
    seed: int,
    checkpoints: Path,
) -> Floats:
    """Return a window of each of `classes`. The network sees `real` and nothing else."""
    names, labels = np.unique([one.label for one in real], return_inverse=True)
    wanted = np.searchsorted(names, classes)
    signals = stack(kind, real)
    by_class = [signals[labels == label] for label in range(len(names))]
    # Each class is learnt at a variance of 1, or the quiet ones would count for nothing.
    levels = np.stack([np.sqrt((rms(members) ** 2).mean(axis=0)) for members in by_class])
    means = np.stack([members.mean(axis=(0, 2))[:, None] for members in by_class])
    inputs = centred(signals) / levels[labels]

    checkpoints.mkdir(parents=True, exist_ok=True)
    training = repr((training_code_key(), replace(design, sampling_steps=0), seed)).encode()
    stem = f"{kind}-{digest(training, inputs, labels)}"
    torch.manual_seed(seed)
    peak = _PEAK_MARGIN * float(np.abs(inputs).max())
    denoiser = Denoiser(design, inputs.shape[1], len(names), peak)
    data = TrainingSet(inputs, labels, references=inputs[:, :0])
    fit(denoiser, data, seed, checkpoints / f"{stem}{SUFFIX}", f"{kind} generator")
    parts = []
    with progress_bar(f"sampling {kind}", len(wanted), "window") as bar:
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            path = checkpoints / f"{stem}-{design.sampling_steps}-{start}-{digest(batch)}.npy"
            if not path.exists():
                random = torch.Generator().manual_seed(int(digest(np.array([seed, start])), 16))
                told = torch.from_numpy(batch), torch.empty(len(batch), 0, design.points)
                with path.with_suffix(".part").open("wb") as file:
                    np.save(file, denoiser.sample(*told, random).numpy())
                path.with_suffix(".part").replace(path)
            parts.append(np.load(path) * levels[batch] + means[batch])
            bar.update(len(batch))
    return np.concatenate(parts)


def stack(kind: Kind, examples: Sequence[Example]) -> Floats:
    return np.stack([one.window.signals[kind] for one in examples], dtype=np.float32)


def digest(*parts: bytes | np.ndarray) -> str:
    return sha256(b"".join(np.asarray(part).tobytes() for part in parts)).hexdigest()[:15]
