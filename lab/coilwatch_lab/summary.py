"""An evaluation's scores, as a record for JSON and as a table for a terminal."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from coilwatch_lab.evaluation import Evaluation


def as_record(scores: Evaluation) -> dict[str, Any]:
    right = scores.likeliest == scores.truth
    return {
        "windows": scores.windows,
        "accuracy": scores.accuracy,
        "unknown_share": scores.unknown_share,
        "wrong_fault_share": scores.wrong_fault_share,
        "calibration_error": scores.calibration_error,
        "simulated": scores.simulated,
        "skipped": scores.skipped,
        "classes": [asdict(score) for score in scores.classes],
        "verdicts": {
            label: dict(Counter(scores.verdicts[scores.truth == label].tolist()).most_common())
            for label in dict.fromkeys(scores.truth.tolist())
        },
        "accuracy_by_group": {
            group: float(right[scores.groups == group].mean())
            for group in dict.fromkeys(scores.groups.tolist())
        },
        "accuracy_by_source": {
            kind.value: float(np.mean((alone == scores.truth)[alone != ""]))
            for kind, alone in zip(scores.kinds, scores.alone.T, strict=True)
            if (alone != "").any()
        },
        "accuracy_of_network": float(np.mean(scores.by_network == scores.truth)),
        "accuracy_of_indicators": float(np.mean(scores.by_indicators == scores.truth)),
    }


def as_text(scores: Evaluation) -> str:
    classes = [one for one in scores.classes if one.windows or one.label in scores.likeliest]
    width = max(len(name) for name in ["class", *(score.label for score in classes)])
    skipped = "".join(f", and {count} {label}" for label, count in scores.skipped.items())
    lines = [
        f"  windows      {scores.windows}{' simulated' * scores.simulated}{skipped}",
        f"  accuracy     {scores.accuracy:.1%} by the likeliest class",
        f"  unknown      {scores.unknown_share:.1%}",
        f"  wrong fault  {scores.wrong_fault_share:.1%}",
        "",
        f"  {'class':<{width}}  windows  precision  recall     F1",
    ]
    lines += [
        f"  {one.label:<{width}}  {one.windows:7}  {one.precision:9.3f}  {one.recall:6.3f}  "
        f"{one.f1:5.3f}{'' if one.label in scores.labels else '  (not a class of this model)'}"
        for one in classes
    ]
    return "\n".join(lines)
