"""The checkpoints and the learning-rate schedules that every training loop shares."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import torch
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ChainedScheduler, CosineAnnealingLR, LinearLR, LRScheduler

SUFFIX = ".pt"
SAVE_EVERY_S = 5.0


class Stateful(Protocol):
    """A torch module, optimiser or scheduler."""

    def state_dict(self) -> Any: ...

    def load_state_dict(self, state_dict: Any, /) -> object: ...


class Checkpoint:
    """One file with the state of each part, and the caller's progress in built-in types."""

    def __init__(self, path: Path, parts: Mapping[str, Stateful]) -> None:
        self._path, self._parts, self._saved_s = path, parts, time.monotonic()

    def restore(self) -> Any:
        """Load the parts and return the progress, or None if nothing was saved."""
        if not self._path.exists():
            return None
        # With `weights_only`, torch builds tensors and plain values, and runs no code in the file.
        saved = torch.load(self._path, map_location="cpu", weights_only=True)
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        return saved["progress"]

    def save_if_due(self, progress: object, finished: bool) -> None:
        if finished or time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            states = {name: part.state_dict() for name, part in self._parts.items()}
            unfinished = self._path.with_suffix(".part")
            with unfinished.open("wb") as file:
                torch.save(states | {"progress": progress}, file)
            unfinished.replace(self._path)
            self._saved_s = time.monotonic()


def warm_up(optimiser: Optimizer, steps: float) -> LRScheduler:
    """Raise the rate evenly to the optimiser's own, over about so many steps."""
    count = max(round(steps), 1)
    return LinearLR(optimiser, start_factor=1 / count, total_iters=count - 1)


def warm_cosine(optimiser: Optimizer, steps: int, warm_share: float) -> LRScheduler:
    """Lower the rate to 0 along a cosine, with a warm-up over the first share of the steps."""
    return ChainedScheduler(
        [CosineAnnealingLR(optimiser, steps), warm_up(optimiser, warm_share * steps)]
    )
