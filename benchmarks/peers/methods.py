"""Scores one method on one set. A finished fold is kept until the code changes."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers import bands, training
from benchmarks.peers.networks import BODIES
from benchmarks.peers.sets import Fold, count_groups, folds
from coilwatch.errors import BadInputError
from coilwatch_lab.caching import cached_json, code_key
from coilwatch_lab.crossvalidation import cross_validate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import PRESETS, Settings

PEERS = ("lda", "minirocket", *BODIES)
OURS = {
    architecture if preset == "default" else f"{architecture}-{preset}": (architecture, preset)
    for architecture, preset in PRESETS
    if preset != "relative"
}
AEON_SETUP = "python3 -m venv .tools/aeon && .tools/aeon/bin/pip install aeon==1.6.0"


@dataclass(frozen=True)
class Run:
    cache: Path
    steps: int
    """Of each peer network, in each fold."""
    aeon_python: Path
    seed: int = 0
    """Of the networks' training."""


@dataclass(frozen=True)
class Score:
    windows: int
    recordings: int
    accuracy: float
    cpu_s: float | None = None
    """Of a peer, to train and to test all the folds."""
    unknown_share: float | None = None
    """Of Coilwatch. No peer can decline to answer."""


def score(method: str, name: str, examples: Sequence[Example], run: Run) -> Score:
    sizes = len(examples), len({example.recording for example in examples})
    if method in OURS:
        cache = run.cache / name / "-".join(OURS[method])
        settings = Settings(*OURS[method], seed=run.seed)
        found = cross_validate(examples, settings, cache, count_groups(examples))
        # A window that Coilwatch skipped counts as wrong, since the peers must name every one.
        accuracy = found.accuracy * found.windows / len(examples)
        return Score(*sizes, accuracy, unknown_share=found.unknown_share)
    right, cpu_s = 0, 0.0
    for fold, test in folds(examples):
        code = code_key("benchmarks.peers", "coilwatch")
        key = code, fold.fingerprint, (run.steps, run.seed) if method in BODIES else None
        named, spent_s = cached_json(
            run.cache / name / method, key, partial(_ask, method, fold, run, test[0].group)
        )
        right += sum(label == example.label for label, example in zip(named, test, strict=True))
        cpu_s += spent_s
    return Score(*sizes, right / len(examples), cpu_s)


def check_aeon(python: Path) -> None:
    if not python.exists():
        raise BadInputError(
            f"{python} does not exist, and MiniRocket runs there. Make it with `{AEON_SETUP}`, "
            "or leave minirocket out with --method."
        )


def _ask(method: str, fold: Fold, run: Run, group: str) -> object:
    """Return the test windows' classes and the CPU seconds that they took."""
    print(f"{method}, leaving out {group}", file=sys.stderr)
    if method == "minirocket":
        return _ask_aeon(fold, run.aeon_python)
    start_s = time.process_time()
    if method == "lda":
        named = bands.classify(fold)
    else:
        named = training.classify(fold, method, run.steps, run.seed)
    return named.tolist(), time.process_time() - start_s


def _ask_aeon(fold: Fold, python: Path) -> object:
    with TemporaryDirectory() as folder:
        question, answer = Path(folder, "fold.npz"), Path(folder, "answer.json")
        np.savez(question, training=fold.training, labels=fold.labels, test=fold.test)
        script = Path(__file__).with_name("rocket.py")
        subprocess.run([python, "-I", script, question, answer], check=True)
        return json.loads(answer.read_text())
