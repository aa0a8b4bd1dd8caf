"""The four networks that the ConvNeXt-1D paper compares itself with.

It names them and gives no sizes. Each is the usual form of its family here, behind one wide
strided convolution: 2048 raw points are too long for a GRU, and too fine for kernels of 3.
"""

import torch
from torch import Tensor, nn

_STEM = 32
_WIDTH = 64


class Peer(nn.Module):
    """A stem, one family's body, a mean over time, and a head that also reads the log RMS."""

    def __init__(self, family: str, channels: int, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *_convolution(channels, _STEM, 64, stride=8), nn.MaxPool1d(2), BODIES[family]()
        )
        self.head = nn.Sequential(
            nn.Linear(_WIDTH + 1, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, classes)
        )

    def forward(self, waves: Tensor, levels: Tensor) -> Tensor:
        scores: Tensor = self.head(torch.cat([self.features(waves).mean(dim=2), levels], dim=1))
        return scores


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(_STEM, _WIDTH, batch_first=True)

    def forward(self, series: Tensor) -> Tensor:
        states: Tensor = self.gru(series.mT)[0]
        return states.mT


class TemporalBlock(nn.Module):
    """Two causal dilated convolutions and a shortcut."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for _ in range(2):
            layers += [
                nn.ConstantPad1d((2 * dilation, 0), 0.0),
                nn.Conv1d(width, width, 3, dilation=dilation, bias=False),
                nn.BatchNorm1d(width),
                nn.ReLU(),
            ]
        self.path = nn.Sequential(*layers)

    def forward(self, series: Tensor) -> Tensor:
        return torch.relu(series + self.path(series))


class ShrinkageBlock(nn.Module):
    """A residual block that soft-thresholds each channel at a share of its mean size."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *_convolution(before, after, 3, stride=2),
            nn.Conv1d(after, after, 3, padding=1, bias=False),
            nn.BatchNorm1d(after),
        )
        self.share = nn.Sequential(
            nn.Linear(after, after),
            nn.BatchNorm1d(after),
            nn.ReLU(),
            nn.Linear(after, after),
            nn.Sigmoid(),
        )
        self.shortcut = nn.Conv1d(before, after, 1, stride=2)

    def forward(self, series: Tensor) -> Tensor:
        residual = self.path(series)
        size = residual.abs().mean(dim=2)
        threshold = (size * self.share(size))[..., None]
        shrunk = residual.sign() * torch.relu(residual.abs() - threshold)
        return torch.relu(self.shortcut(series) + shrunk)


def _convolution(before: int, after: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    padding = (kernel - stride + 1) // 2
    convolution = nn.Conv1d(before, after, kernel, stride, padding, bias=False)
    return [convolution, nn.BatchNorm1d(after), nn.ReLU()]


def _cnn() -> nn.Module:
    return nn.Sequential(
        *_convolution(_STEM, _STEM, 3),
        nn.MaxPool1d(2),
        *_convolution(_STEM, _WIDTH, 3),
        nn.MaxPool1d(2),
        *_convolution(_WIDTH, _WIDTH, 3),
        nn.MaxPool1d(2),
        *_convolution(_WIDTH, _WIDTH, 3),
    )


def _gru() -> nn.Module:
    return nn.Sequential(nn.MaxPool1d(2), Recurrent())


def _tcn() -> nn.Module:
    """Its last step sees 61 of the 64 before it."""
    blocks = [TemporalBlock(_STEM, dilation) for dilation in (1, 2, 4, 8)]
    return nn.Sequential(nn.MaxPool1d(2), *blocks, *_convolution(_STEM, _WIDTH, 1))


def _drsn() -> nn.Module:
    return nn.Sequential(
        ShrinkageBlock(_STEM, _STEM), ShrinkageBlock(_STEM, _WIDTH), ShrinkageBlock(_WIDTH, _WIDTH)
    )


BODIES = {"cnn": _cnn, "gru": _gru, "tcn": _tcn, "drsn": _drsn}
