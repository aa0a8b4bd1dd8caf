"""What a user chooses of a training run, and the recipes that the choices name."""

from dataclasses import dataclass, replace

from coilwatch.errors import BadInputError
from coilwatch.features.network_inputs import View

AUGMENTATIONS = ("none", "noise", "classic", "varied", "diffusion")
SCARCE_WINDOWS = 4
"""Of the rarest class. Up to this many, the default ConvNeXt takes `varied`."""
HEADS = ("logistic", "svm", "mlp", "knn", "forest")
"""In order of their cost to serve, which settles a tie."""


@dataclass(frozen=True)
class Preset:
    view: View
    widths: tuple[int, ...]
    embedding: int
    indicators: int | None
    """How many the network is given: None for all, 1 for the log RMS."""
    blended: bool
    """Whether the distances from the classes vote too, and do not only decide `unknown`."""
    learning_rate: float
    weight_decay: float
    augment: str
    threads: int | None = None
    """None for all. A small network gains nothing from a second, and stalls if that is busy."""
    stem: int = 0
    hidden: int = 0
    """Units between the features and the classes or the head; 0 for none."""
    batch: int = 32
    novelty_margin: float = 1.0
    """Widens the limits for `unknown`. A relative model is meant for units that it never saw."""
    steps: tuple[int, int] | None = None
    """The least and the most, under a cosine schedule. None is the paper's schedule."""


PRESETS = {
    ("convnext", "default"): Preset(
        View.WAVEFORM,
        widths=(16, 24, 32, 48),
        embedding=64,
        indicators=None,
        blended=True,
        learning_rate=3e-3,
        weight_decay=0.05,
        augment="classic",
        threads=1,
        stem=32,
        hidden=64,
        steps=(400, 3000),
    ),
    ("convnext", "paper"): Preset(
        View.WAVEFORM,
        widths=(32, 64, 128, 256),
        embedding=256,
        indicators=1,
        blended=False,
        learning_rate=5e-4,
        weight_decay=0.01,
        augment="none",
        stem=4,
    ),
    ("gaf", "default"): Preset(
        View.SPECTRUM_AND_CYCLE_FIELDS,
        widths=(8, 16, 32),
        embedding=16,
        indicators=None,
        blended=True,
        learning_rate=3e-3,
        weight_decay=0.05,
        augment="classic",
        threads=1,
        steps=(200, 1500),
    ),
    ("gaf", "paper"): Preset(
        View.WINDOW_FIELD,
        widths=(32, 64, 128),
        embedding=256,
        indicators=0,
        blended=False,
        learning_rate=5e-4,
        weight_decay=0.01,
        augment="none",
    ),
    ("convnext", "relative"): Preset(
        View.CHANGE,
        widths=(16, 24, 32, 48),
        embedding=96,
        indicators=None,
        blended=False,
        learning_rate=5e-3,
        weight_decay=0.05,
        augment="none",
        threads=1,
        stem=2,
        hidden=128,
        batch=128,
        novelty_margin=2.0,
        steps=(150, 4000),
    ),
    ("gaf", "relative"): Preset(
        View.CHANGE_FIELDS,
        widths=(4, 8, 16),
        embedding=16,
        indicators=None,
        blended=False,
        learning_rate=5e-3,
        weight_decay=0.05,
        augment="none",
        threads=1,
        hidden=192,
        batch=128,
        novelty_margin=2.0,
        steps=(150, 2500),
    ),
}


@dataclass(frozen=True)
class Settings:
    architecture: str
    preset: str = "default"
    seed: int = 0
    steps: int | None = None
    """None for the preset's."""
    augment: str | None = None
    """One of AUGMENTATIONS, or None for the preset's."""
    noise_level: float = 0.05
    """The RMS of the noise that augmentation adds, over the signal's."""
    generator_steps: int | None = None
    """For diffusion; None for the preset's."""
    windows_per_class: int | None = None
    head: str | None = None
    """One of HEADS for GAF to serve, or None for the best."""
    normal_odds: float = 1.0
    """Above 1, a faint fault is called `normal` sooner than a healthy unit is called faulty."""
    name: str = ""
    """Of the model, in verdicts and services. With none it is called by its architecture."""
    from_shipped: bool = False
    """Start from the shipped model's weights, and keep its classes. The preset is `relative`."""
    batch: int | None = None
    """Windows in a step, or None for the preset's."""

    def __post_init__(self) -> None:
        if self.from_shipped and self.preset != "relative":
            raise BadInputError(
                f"the shipped models are relative; leave out --preset {self.preset}"
            )
        if self.preset == "relative" and self.augmentation != "none":
            raise BadInputError(
                "a relative model learns from no altered copies; leave out --augment"
            )

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.architecture, self.preset]

    @property
    def augmentation(self) -> str:
        return self.augment or self.recipe.augment

    def suited_to(self, rarest: int) -> "Settings":
        """Return the settings for training data whose rarest class has so many real windows."""
        measured = (self.architecture, self.preset, self.augment) == ("convnext", "default", None)
        return replace(self, augment="varied") if measured and rarest <= SCARCE_WINDOWS else self
