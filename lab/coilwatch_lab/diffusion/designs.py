"""The two presets: the paper's, and one that a CPU can train, with hum pre-trained."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from coilwatch.signals.recipe import POINTS

MAX_PER_CLASS = 1024
"""Generated windows."""
HUM_WEIGHTS = Path(__file__).with_name("hum_generator.pt")


@dataclass(frozen=True)
class Design:
    widths: tuple[int, ...]
    """Of the U-Net's seven levels."""
    patch: int
    """Points that the first level takes as one."""
    target: Literal["velocity", "noise"]
    """With `velocity` the network also says how unsure it is, so few sampling steps suffice."""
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
    points: int = POINTS
    hum_weights: Path | None = None
    """Of the pre-trained generator, which then makes vibration and sound."""
    adaptation_steps: int = 0
    """Of that generator, on the site's windows."""


DESIGNS = {
    "default": Design(
        widths=(24, 32, 48, 48, 64, 96, 128),
        patch=8,
        target="velocity",
        steps=500,
        batch=12,
        learning_rate=3e-3,
        averaging=0.98,
        sampling_steps=8,
        threads=1,
        hum_weights=HUM_WEIGHTS,
    ),
    # The paper gives the network, the target and the schedule, and no figure for the rest.
    "paper": Design(
        widths=(32, 32, 64, 64, 96, 128, 128),
        patch=1,
        target="noise",
        steps=20_000,
        batch=32,
        learning_rate=5e-4,
        averaging=0.0,
        sampling_steps=250,
        threads=None,
    ),
}


def choose_design(preset: str, steps: int | None) -> Design:
    design = DESIGNS[preset]
    return replace(design, steps=steps, adaptation_steps=steps) if steps else design
