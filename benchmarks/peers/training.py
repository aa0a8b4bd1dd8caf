"""Trains a peer network on the waveforms that Coilwatch's own network is shown."""

import numpy as np
import torch
from torch import Tensor

from benchmarks.peers.networks import Peer
from benchmarks.peers.sets import Fold
from coilwatch.features.model_features import Floats, rms
from coilwatch.features.network_inputs import View, prepare
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.evaluation import Names

STEPS = 800
BATCH = 32
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05


def classify(fold: Fold, family: str, steps: int = STEPS, seed: int = 0) -> Names:
    """Train, and name the test windows by the last step's weights, with no early stopping."""
    torch.manual_seed(seed)
    classes, numbers = np.unique(fold.labels, return_inverse=True)
    waves, levels = _inputs(fold.kind, fold.training)
    middle, spread = levels.mean(), levels.std() + 1e-6
    network = Peer(family, waves.shape[1], len(classes))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    for rows in torch.randint(len(waves), (steps, BATCH)):
        # Flux already starts at a crest, which takes away what shifting would have to teach.
        batch = waves[rows] if fold.kind is Kind.FLUX else _shifted(waves[rows])
        scores = network(batch, (levels[rows] - middle) / spread)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores, torch.from_numpy(numbers)[rows]).backward()
        optimiser.step()
        schedule.step()
    waves, levels = _inputs(fold.kind, fold.test)
    with torch.no_grad():
        scores = network.eval()(waves, (levels - middle) / spread)
    named: Names = classes[scores.argmax(dim=1).numpy()]
    return named


def _inputs(kind: Kind, signals: Floats) -> tuple[Tensor, Tensor]:
    waves, levels = prepare(View.WAVEFORM, kind, signals), np.log(rms(signals)[:, 0])
    return torch.tensor(waves, dtype=torch.float32), torch.tensor(levels, dtype=torch.float32)


def _shifted(waves: Tensor) -> Tensor:
    shifts = torch.randint(POINTS, (len(waves),)).tolist()
    return torch.stack([wave.roll(by, dims=1) for wave, by in zip(waves, shifts, strict=True)])
