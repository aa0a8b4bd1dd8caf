"""What both networks take in, and the layer through which both see the indicators."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from coilwatch.models.indicators import Floats

_FAR = 8.0


@dataclass(frozen=True)
class Batch:
    views: list[Tensor]
    """One for each source, as are the indicators. An absent source's rows are zeros."""
    indicators: list[Tensor]
    present: Tensor
    """(windows, sources), of ones and zeros."""
    truth: Tensor


class Standardise(nn.Module):
    """Takes the first `count` indicators, in standard deviations of the training windows."""

    mean: Tensor
    scale: Tensor

    def __init__(self, indicators: Floats, count: int | None) -> None:
        super().__init__()
        self.width = indicators[:, :count].shape[1]
        self.register_buffer("mean", torch.tensor(indicators.mean(axis=0)))
        self.register_buffer("scale", torch.tensor(indicators.std(axis=0) + 1e-3))

    def forward(self, indicators: Tensor) -> Tensor:
        return ((indicators - self.mean) / self.scale)[:, : self.width].clamp(-_FAR, _FAR)
