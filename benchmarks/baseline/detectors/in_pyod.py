"""A script for pyod's environment: two of its detectors, with their defaults."""

import pickle
import sys
from importlib import import_module
from typing import Any

import numpy as np

_CONTAMINATION = 0.01


def answer(past: Any, rows: Any) -> dict[str, Any]:
    """Return each row's score: 0 at the median of the past, and 1 at pyod's threshold."""
    centre, scale = past.mean(axis=0), past.std(axis=0) + 1e-9
    detectors = {
        "pyod KNN": import_module("pyod.models.knn").KNN(_CONTAMINATION, min(5, len(past) - 2)),
        "pyod IForest": import_module("pyod.models.iforest").IForest(
            contamination=_CONTAMINATION, random_state=0
        ),
    }
    scores = {}
    for name, detector in detectors.items():
        usual = np.median(detector.fit((past - centre) / scale).decision_scores_)
        found = detector.decision_function((rows - centre) / scale)
        scores[name] = (found - usual) / (detector.threshold_ - usual)
    return scores


if __name__ == "__main__":
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
