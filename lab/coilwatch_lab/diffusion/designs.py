"""The generator's two presets."""

from dataclasses import dataclass, replace
from typing import Literal

MAX_PER_CLASS = 1024
"""Generated windows."""


@dataclass(frozen=True)
class Design:
    widths: tuple[int, ...]
    """Of the U-Net's seven levels."""
    patch: int
    """Points that the first level takes as one."""
    target: Literal["velocity", "noise"]
    """With `velocity` the network also says how unsure it is, so few sampling steps suffice."""
    templated: bool
    """Whether a real window lends its spectrum, which leaves the network the timing to learn."""
    steps: int
    batch: int
    learning_rate: float
    averaging: float
    """The decay of the weights' moving average; 0 for none."""
    sampling_steps: int
    threads: int | None
    """None for all."""
    blur: float = 4.0
    """The blur's window ends as exp(−blur·u²/2), with u from −1 to 1. At 0 this is DDPM."""


DESIGNS = {
    "default": Design(
        widths=(24, 32, 48, 48, 64, 96, 128),
        patch=8,
        target="velocity",
        templated=True,
        steps=500,
        batch=12,
        learning_rate=3e-3,
        averaging=0.98,
        sampling_steps=8,
        threads=1,
    ),
    # The paper gives the network, the target and the schedule, and no figure for the rest.
    "paper": Design(
        widths=(32, 32, 64, 64, 96, 128, 128),
        patch=1,
        target="noise",
        templated=False,
        steps=20_000,
        batch=32,
        learning_rate=5e-4,
        averaging=0.0,
        sampling_steps=250,
        threads=None,
    ),
}


def choose_design(preset: str, steps: int | None) -> Design:
    return replace(DESIGNS[preset], steps=steps or DESIGNS[preset].steps)
