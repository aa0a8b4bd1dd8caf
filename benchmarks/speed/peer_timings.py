"""Prints the CPU ms a window of MiniRocket and pyts: `python peer_timings.py WINDOWS.npz`.

aeon holds numpy back, so it has an environment of its own, in which Coilwatch is not installed.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

_TURNS = 3


def least_ms(work: Callable[[], object], windows: int) -> float:
    """Return the best of a few turns, after one in which numba compiles."""
    work()
    spent_s = []
    for _ in range(_TURNS):
        start_s = time.process_time()
        work()
        spent_s.append(time.process_time() - start_s)
    return 1e3 * min(spent_s) / windows


def _minirocket(signals: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    from aeon.classification.convolution_based import MiniRocketClassifier

    fitted = MiniRocketClassifier(random_state=0, n_jobs=1).fit(signals, labels)
    return {"minirocket": least_ms(partial(fitted.predict, signals), len(signals))}


def _pyts(series: np.ndarray) -> dict[str, float]:
    from pyts.image import GramianAngularField

    def both(size: int, rows: np.ndarray) -> object:
        return [GramianAngularField(size, method=method).transform(rows) for method in "sd"]

    return {
        "full": least_ms(partial(both, series.shape[1], series[:1]), 1),
        "averaged": least_ms(partial(both, 64, series), len(series)),
    }


if __name__ == "__main__":
    with np.load(sys.argv[1]) as given:
        is_labelled = "labels" in given
        print(json.dumps(_minirocket(**given) if is_labelled else _pyts(**given)))
