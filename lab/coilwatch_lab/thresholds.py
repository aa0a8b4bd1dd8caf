"""Sets the confidence that a fault needs to raise an alarm alone, from healthy units' errors.

A model that is right on 99% of windows is wrong on 1% of units, and on those at every capture. No
count of votes removes such an error, so a bundle is tried on many more healthy units than a fleet
has, and its most confident error there sets the threshold.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from coilwatch.models import bundle
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import batches
from coilwatch.schema.verdicts import NORMAL, is_fault
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window

_MARGIN = 2.0
"""A unit is seen here a few times, and in service thousands of times."""
_AT_MOST = 0.1
"""Stands in for the worst case of a fault that no healthy window came near."""


def set_thresholds(folders: Sequence[Path], healthy: Iterable[Window]) -> None:
    """Set each bundle's `firm_below`, from windows with every source, of units it never saw."""
    classifiers = [Classifier(folder) for folder in folders]
    least: dict[tuple[Classifier, tuple[Kind, ...], str], float] = defaultdict(lambda: _AT_MOST)
    for batch in batches(healthy):
        for classifier in classifiers:
            for kinds in bundle.subsets(classifier.kinds):
                for finding in classifier.examine(batch, kinds):
                    if is_fault(label := finding.prediction.label):
                        key = classifier, kinds, label
                        least[key] = min(least[key], finding.prediction.probabilities[NORMAL])
    for folder, classifier in zip(folders, classifiers, strict=True):
        blends = []
        for blend in classifier.manifest.blends:
            thresholds = {
                label: float(f"{least[classifier, blend.kinds, label] / _MARGIN:.3g}")
                for label in classifier.labels
                if is_fault(label) and label not in blend.blind
            }
            blends.append(blend.model_copy(update={"firm_below": thresholds}))
        manifest = classifier.manifest.model_copy(update={"blends": tuple(blends)})
        bundle.write_bundle(folder, manifest, bundle.read_graphs(folder, manifest))
