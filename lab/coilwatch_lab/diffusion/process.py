"""The forward process (blur in frequency, noise in time) and the reverse process that matches it.

To blur a spectrum is to multiply the signal by a Gaussian window g, so one step is

    x_t = γ_t x_{t−1} + √(1 − α_t) ε,    γ_t = √α_t · g

Each point of a window thus follows a Gaussian chain of its own, and all has a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from coilwatch.signals.recipe import POINTS

STEPS = 1000
_COSINE_OFFSET = 0.008
_LEAST_ALPHA = 0.001

Denoiser = Callable[[Tensor, int], tuple[Tensor, Tensor]]
"""From x_t and t to the mean and the variance of x_0."""


@dataclass(frozen=True, eq=False)
class Process:
    alphas: Tensor
    """(steps + 1,), from step 0, which is the clean signal."""
    window: Tensor
    """(points,): g, centred and with a peak of 1."""
    gains: Tensor
    """(steps + 1, points): how much of x_0 is left in x_t."""
    variances: Tensor
    """(steps + 1, points): of the noise in x_t."""

    @property
    def steps(self) -> int:
        return len(self.alphas) - 1

    def corrupt(self, clean: Tensor, steps: Tensor, noise: Tensor) -> Tensor:
        """Take each of (windows, channels, points) to its step at once."""
        gain, variance = self.gains[steps, None], self.variances[steps, None]
        return gain.to(clean) * clean + variance.sqrt().to(clean) * noise

    def posterior(self, step: int, earlier: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return a, b and c, such that x_earlier is N(a·x_step + b·x_0, c)."""
        gain = self.gains[step] / self.gains[earlier]
        now, before = self.variances[step], self.variances[earlier]
        added = now - gain**2 * before
        return gain * before / now, self.gains[earlier] * added / now, added * before / now

    def sample(
        self, denoise: Denoiser, shape: tuple[int, ...], jumps: int, random: torch.Generator
    ) -> Tensor:
        """Go from noise to a signal, calling the denoiser `jumps` times."""
        x = self.variances[-1].sqrt().float() * torch.randn(shape, generator=random)
        stops = torch.linspace(self.steps, 0, min(jumps, self.steps) + 1).round().int().tolist()
        for step, earlier in pairwise(stops):
            mean, doubt = denoise(x, step)
            of_noisy, of_clean, variance = (part.float() for part in self.posterior(step, earlier))
            # Without the doubt about x_0, a long jump would lose a part of the signal's power.
            spread = (variance + of_clean**2 * doubt).sqrt()
            x = of_noisy * x + of_clean * mean + spread * torch.randn(shape, generator=random)
        return x


def cosine_process(blur: float, steps: int = STEPS, points: int = POINTS) -> Process:
    """All the steps' windows multiply to exp(−blur·u²/2), with u from −1 to 1."""
    progress = torch.linspace(0, 1, steps + 1, dtype=torch.float64)
    left = torch.cos((progress + _COSINE_OFFSET) / (1 + _COSINE_OFFSET) * torch.pi / 2) ** 2
    alphas = torch.cat([torch.ones(1), (left[1:] / left[:-1]).clamp(min=_LEAST_ALPHA)])
    position = torch.linspace(-1, 1, points, dtype=torch.float64)
    window = torch.exp(-blur * position**2 / (2 * steps))
    gains, variances = [torch.ones_like(window)], [torch.zeros_like(window)]
    for alpha in alphas[1:]:
        gains.append(alpha.sqrt() * window * gains[-1])
        # Variances add. The paper's equation 9 adds standard deviations.
        variances.append(alpha * window**2 * variances[-1] + 1 - alpha)
    return Process(alphas, window, torch.stack(gains), torch.stack(variances))
