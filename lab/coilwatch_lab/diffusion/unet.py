"""The class-conditional 1-D U-Net."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_CONDITION = 64
_HIGHEST_FREQUENCY = 100.0
"""Of the sinusoidal embedding, in radians over the whole range of noise levels."""


class Convolution(nn.Module):
    """Maps (windows, points, width) to another width, then normalises."""

    def __init__(self, width_in: int, width_out: int) -> None:
        super().__init__()
        # On a CPU, one matrix product over three neighbours is quicker than Conv1d at these sizes.
        self.mix = nn.Linear(3 * width_in, width_out)
        self.normalise = nn.LayerNorm(width_out)

    def forward(self, x: Tensor) -> Tensor:
        neighbours = torch.cat([x.roll(1, dims=1), x, x.roll(-1, dims=1)], dim=2)
        mixed: Tensor = self.normalise(self.mix(neighbours))
        return mixed


class UNetBlock(nn.Module):
    """Two convolutions and a residual connection. The condition scales and shifts between them."""

    def __init__(self, width_in: int, width_out: int) -> None:
        super().__init__()
        self.first = Convolution(width_in, width_out)
        self.second = Convolution(width_out, width_out)
        self.modulate = nn.Linear(_CONDITION, 2 * width_out)
        self.bypass = nn.Linear(width_in, width_out) if width_in != width_out else nn.Identity()
        nn.init.constant_(self.second.normalise.weight, 0.2)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.modulate(condition).chunk(2, dim=2)
        hidden = functional.silu(torch.addcmul(shift, self.first(x), 1 + scale))
        changed: Tensor = self.bypass(x) + self.second(hidden)
        return changed


class UNet(nn.Module):
    frequencies: Tensor

    def __init__(
        self, widths: Sequence[int], patch: int, channels: int, classes: int, given: int
    ) -> None:
        super().__init__()
        self.patch = patch
        frequencies = _HIGHEST_FREQUENCY ** torch.linspace(0, 1, _CONDITION // 2)
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.classes = nn.Embedding(classes, _CONDITION)
        self.condition = nn.Sequential(nn.Linear(2 * _CONDITION, _CONDITION), nn.SiLU())
        self.stem = nn.Linear((channels + given) * patch + channels + 2, widths[0])
        levels = list(pairwise([widths[0], *widths]))
        self.down = nn.ModuleList(UNetBlock(outer, inner) for outer, inner in levels)
        self.middle = UNetBlock(widths[-1], widths[-1])
        self.up = nn.ModuleList(UNetBlock(inner, outer) for outer, inner in reversed(levels))
        self.head = nn.Linear(widths[0], channels * (patch + 2))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(
        self, noisy: Tensor, levels: Tensor, labels: Tensor, references: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a prediction for each of (windows, channels, points), and its log variance.

        `levels` (windows, 1, points) is the noise's share of each point's amplitude, which the
        blur makes larger at the edges than in the centre. `references` (windows, given, points)
        are clean channels that the network is shown beside the noisy ones.
        """
        windows, channels, points = noisy.shape
        angles = levels[:, 0, points // 2, None] * self.frequencies
        told = torch.cat([angles.sin(), angles.cos(), self.classes(labels)], dim=1)
        condition = self.condition(told)[:, None]

        patches = noisy.reshape(windows, channels, -1, self.patch).transpose(1, 2)
        level = levels[:, :, :: self.patch].transpose(1, 2)
        position = torch.linspace(-1, 1, level.shape[1]).to(level)[:, None].expand_as(level)
        # Impacts show as local loudness, which a linear stem cannot measure for itself.
        loudness = patches.abs().mean(dim=3) - 1
        shown = references.unflatten(2, (-1, self.patch)).transpose(1, 2).flatten(2)
        x = self.stem(torch.cat([patches.flatten(2), shown, loudness, level, position], dim=2))

        skips = []
        for block in self.down:
            skips.append(x := block(x, condition))
            x = x.unflatten(1, (-1, 2)).mean(dim=2)
        x = self.middle(x, condition)
        for block in self.up:
            skip = skips.pop()
            x = block((skip.unflatten(1, (-1, 2)) + x[:, :, None]).flatten(1, 2), condition)

        outputs = self.head(x).unflatten(2, (channels, -1))
        offset, gate, log_variance = outputs.split([self.patch, 1, 1], dim=3)
        # To denoise is mostly to turn the input up or down, so the head may do that directly.
        prediction = offset + gate * patches
        return _joined(prediction), _joined(log_variance.expand_as(prediction))


def _joined(patches: Tensor) -> Tensor:
    return patches.transpose(1, 2).flatten(2)
