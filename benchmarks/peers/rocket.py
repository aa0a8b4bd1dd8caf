"""MiniRocket with aeon's defaults, as a script: `python rocket.py FOLD.npz ANSWER.json`.

aeon holds numpy back, so it has an environment of its own, in which Coilwatch is not installed.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def main(question: Path, answer: Path) -> None:
    from aeon.classification.convolution_based import MiniRocketClassifier

    with np.load(question) as fold:
        training, labels, test = fold["training"], fold["labels"], fold["test"]
    _, few = np.unique(labels, return_index=True)
    # numba compiles on the first call, which is no part of the method's cost.
    MiniRocketClassifier(n_kernels=84).fit(training[few], labels[few]).predict(test[:1])
    start_s = time.process_time()
    named = MiniRocketClassifier(random_state=0).fit(training, labels).predict(test)
    answer.write_text(json.dumps([named.tolist(), time.process_time() - start_s]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
