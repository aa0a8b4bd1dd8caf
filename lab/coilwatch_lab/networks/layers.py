"""What both networks take in, and the layer through which both see the indicators."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from coilwatch.features.model_features import Floats


@dataclass(frozen=True)
class TrainingBatch:
    views: list[Tensor]
    """One for each source, as are the indicators. An absent source's rows are zeros."""
    indicators: list[Tensor]
    present: Tensor
    """(windows, sources), of ones and zeros."""
    truth: Tensor


def embed_present(branches: nn.ModuleList, batch: TrainingBatch) -> list[Tensor]:
    """Run each branch on the rows that have its source. The other rows mean nothing."""
    embeddings = []
    sources = zip(branches, batch.views, batch.indicators, batch.present.T, strict=True)
    for branch, view, indicators, present in sources:
        # On a GPU, cuDNN takes seconds to plan the depthwise convolutions for each new row count.
        if view.is_cuda or present.all() or not present.any():
            embeddings.append(branch(view, indicators))
        else:
            rows = present.nonzero()[:, 0]
            some = branch(view[rows], indicators[rows])
            embeddings.append(some.new_zeros(len(view), some.shape[1]).index_copy(0, rows, some))
    return embeddings


class Standardise(nn.Module):
    """Centres and scales the first `count` indicators.

    By quartiles and a logarithm, so that the gross faults do not flatten the faint ones.
    """

    middle: Tensor
    scale: Tensor

    def __init__(self, indicators: Floats, count: int | None) -> None:
        super().__init__()
        self.width = indicators[:, :count].shape[1]
        low, middle, high = np.quantile(indicators, [0.25, 0.5, 0.75], axis=0)
        scale = np.maximum(high - low, indicators.std(axis=0) / 4) / 2 + 1e-3
        self.register_buffer("middle", torch.tensor(middle, dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, indicators: Tensor) -> Tensor:
        scaled = ((indicators - self.middle) / self.scale)[:, : self.width]
        return scaled.sign() * scaled.abs().log1p()
