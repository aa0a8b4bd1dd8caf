"""The magnetic field of current loops around an iron limb, between two iron yokes.

The yokes mirror each loop again and again, with a period of twice the window's height, so the
images sum to a cosine series in height. The limb reflects each term of that series, by as much as
leaves no field along its surface. The iron is infinitely permeable. Lengths are in metres, and
heights are from the lower yoke.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.constants import mu_0
from scipy.special import i0e, i1e, k0e, k1e

Floats = NDArray[np.float64]

_DECAY = 12.0
"""The series ends where its terms have fallen by e to this power."""


@dataclass(frozen=True)
class Core:
    limb_radius: float
    window_height: float


@dataclass(frozen=True, eq=False)
class Coil:
    """A loop at each of `heights` in each layer of `radii`. The loops share `turns` equally."""

    radii: Floats
    heights: Floats
    turns: float


def field_at(coil: Coil, core: Core, radius: float, heights: Floats) -> tuple[Floats, Floats]:
    """Return the radial and axial field in T/A at `heights`, on a cylinder that cuts no loop."""
    step = np.pi / core.window_height
    terms = int(_DECAY / (step * np.abs(coil.radii - radius).min())) + 1
    k = step * np.arange(1, terms + 1)
    layers = coil.radii[:, None]
    outside = layers < radius
    a, near, far = (
        k * core.limb_radius,
        k * np.minimum(layers, radius),
        k * np.maximum(layers, radius),
    )

    # The Bessel functions are scaled, with their exponentials gathered here, so none overflows.
    reflection = i0e(a) / k0e(a) * np.exp(2 * (a - near))
    spread = k * layers * np.exp(near - far)
    rising = i1e(near) + reflection * k1e(near)
    radial = spread * rising * k1e(far)
    axial = spread * np.where(
        outside, -rising * k0e(far), (i0e(near) - reflection * k0e(near)) * k1e(far)
    )

    sheet = mu_0 * coil.turns / core.window_height
    images = 2 * np.cos(np.outer(coil.heights, k)).mean(axis=0)
    angles = np.outer(heights, k)
    return (
        sheet * (np.sin(angles) @ (images * radial.mean(axis=0))),
        sheet * (np.cos(angles) @ (images * axial.mean(axis=0)) - outside.mean()),
    )
