"""The paper's Table 6 on real recordings, and the designs that were tried beside it.

Each set has three groups. The first gives the training windows, the second validates every
choice, and the third only tests.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.scarce.trials import GroupSplit, TrialOutcome, run_trial
from coilwatch_lab.examples import Example, cap_classes
from coilwatch_lab.presets import Settings

SETS = ("bearing-vibration", "discharge-ultrasound")
SIZES = (2, 4, 10)
RUNS = (0, 1, 2)
METHODS = ("none", "noise", "classic", "diffusion")
NOISE_LEVELS = (0.05, 0.2, 0.5)


@dataclass(frozen=True)
class Cell:
    size: int
    method: str
    outcomes: list[TrialOutcome]
    noise_level: float | None


def split(examples: Sequence[Example], size: int, seed: int) -> GroupSplit:
    """Where the first group has too few windows of a class, the second trains too."""
    groups = sorted({example.group for example in examples})
    first, second, test = ([one for one in examples if one.group == group] for group in groups)
    if min(Counter(example.label for example in first).values()) < size:
        first, second = first + second, []
    return GroupSplit(cap_classes(first, size, seed), second, test)


def tune_noise(examples: Sequence[Example], settings: Settings, cache: Path) -> float:
    """Return the level that does best on the validation group. A tie goes to the lowest."""
    parts = split(examples, SIZES[0], seed=0)

    def merit(level: float) -> tuple[float, float]:
        score = run_trial(parts, "noise", replace(settings, noise_level=level), cache).validation
        assert score is not None
        return score.accuracy, score.by_network

    return max(NOISE_LEVELS, key=merit)


def measure(
    examples: Sequence[Example],
    settings: Settings,
    size: int,
    method: str,
    runs: Sequence[int],
    cache: Path,
) -> Cell:
    """Each run draws other windows, and seeds the generator and the classifier anew."""
    level = tune_noise(examples, settings, cache) if method.endswith("noise") else None
    settings = replace(settings, noise_level=level or settings.noise_level)
    outcomes = [
        run_trial(split(examples, size, seed), method, replace(settings, seed=seed), cache)
        for seed in runs
    ]
    return Cell(size, method, outcomes, level)


def table_six(examples: Sequence[Example], cache: Path) -> Iterator[Cell]:
    for method in (*METHODS, "no blur"):
        yield measure(examples, Settings("convnext"), SIZES[0], method, RUNS, cache)
    for size in SIZES[1:]:
        for method in METHODS:
            yield measure(examples, Settings("convnext"), size, method, RUNS[:1], cache)


def designs(examples: Sequence[Example], cache: Path) -> Iterator[Cell]:
    """The last two repeat only the run that validated worst."""
    for method in "diffusion and noise", "diffusion and classic", "untrained", "longer":
        yield measure(examples, Settings("convnext"), SIZES[0], method, RUNS, cache)
    outcomes = measure(examples, Settings("convnext"), SIZES[0], "diffusion", RUNS, cache).outcomes
    accuracies = [one.validation.accuracy for one in outcomes if one.validation]
    worst = RUNS[accuracies.index(min(accuracies))]
    for method in "diffusion", "noise target", "no template":
        yield measure(examples, Settings("convnext"), SIZES[0], method, [worst], cache)
