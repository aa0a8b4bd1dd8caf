"""What a model says of a window, and of a stretch of windows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from coilwatch.signals.sources import Kind

ARCHITECTURES = ("gaf", "convnext")

NORMAL = "normal"
UNKNOWN = "unknown"
"""Unlike anything that the model learnt, or not to be judged without a reference."""
DE_ENERGISED = "de_energised"
TRANSIENT = "transient"
BAD_DATA = "bad_data"
"""Every source that the model could use has a defect."""
NOT_APPLICABLE = "not_applicable"
"""The asset has no source that fits the model."""

UNDECIDED = frozenset({UNKNOWN, DE_ENERGISED, TRANSIENT, BAD_DATA, NOT_APPLICABLE})
"""Verdicts that say neither healthy nor faulty. They raise no alarm and clear none."""


def is_fault(label: str) -> bool:
    return label != NORMAL and label not in UNDECIDED


def majority(counts: Mapping[str, int], total: int) -> str | None:
    """Return the label that more than half of `total` verdicts have, if any has."""
    return next((label for label, count in counts.items() if 2 * count > total), None)


@dataclass(frozen=True)
class Prediction:
    model: str
    """The name under which the model is served."""
    version: str
    label: str
    """One of the model's classes, or one of UNDECIDED."""
    confidence: float
    """The probability of `label` when it is a class, else 0."""
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """Of each class. Filled for `unknown` too; empty when the model could not run."""
    source_weights: Mapping[Kind, float] = field(default_factory=dict)
    awaits_reference: bool = False
    """The label is `unknown` only because the unit's healthy reference is not known yet."""
