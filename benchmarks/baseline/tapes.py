"""A simulated run, kept on disk so that new thresholds or new models need no new simulation."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.baseline.service import Moment
from coilwatch.baseline.detector import OperatingReadings
from coilwatch.features.condition_indicators import measure
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.windows import Window
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.unit import Unit

BURST_S = 0.2
_BATCH = 256


@dataclass(frozen=True)
class Heard:
    """All that the alerting service is given for one window."""

    window: Window
    indicators: dict[str, float]
    predictions: Sequence[Prediction]
    reading: OperatingReadings


@dataclass(frozen=True)
class Tape:
    """A burst at each of `times_s`. Windows are kept in half precision, finer than the noise."""

    path: Path
    unit: Unit
    times_s: Sequence[int]
    moments: Sequence[Moment]

    def record(self) -> None:
        if self.path.exists():
            return
        signals = {
            source.kind: np.empty((len(self.moments), len(source.channels), POINTS), np.float16)
            for source in self.unit.sources
        }
        rows = []
        for place, (time_s, moment) in enumerate(zip(self.times_s, self.moments, strict=True)):
            window = next(record(self.unit, moment.state, BURST_S, time_s).windows())
            for kind, kept in signals.items():
                kept[place] = window.signals[kind]
            indicators = measure(window)
            rows.append(np.fromiter(indicators.values(), np.float32))
        windows = {kind.value: kept for kind, kept in signals.items()}
        _save(self.path, {"names": list(indicators), "indicators": rows, **windows})

    def play(self, classifiers: Sequence[Classifier], first: int | None = None) -> Iterator[Heard]:
        """Yield what was heard: all of it, or only its `first` bursts."""
        self.record()
        with np.load(self.path) as kept:
            names, rows = kept["names"].tolist(), kept["indicators"]
            signals = {source.kind: kept[source.kind] for source in self.unit.sources}
        capture = record(self.unit, self.moments[0].state, BURST_S, 0).capture(self.unit.name)

        def window(place: int) -> Window:
            origin_ns = self.times_s[place] * 10**9
            dated = replace(capture, id=str(origin_ns), origin_ns=origin_ns)
            return Window(
                dated, 0, {k: v[place].astype(np.float32) for k, v in signals.items()}, {}
            )

        said = []
        for classifier in classifiers:
            version = f"{classifier.architecture}-{classifier.version}"
            path = self.path.with_suffix(f".{version}.json")
            if not path.exists():
                places = range(len(rows))
                batches = (places[start : start + _BATCH] for start in places[::_BATCH])
                found = (p for some in batches for p in classifier.classify([*map(window, some)]))
                verdicts = [(p.label, round(p.confidence, 4), p.tentative) for p in found]
                _write(path, json.dumps(verdicts))
            model = classifier.architecture, classifier.version
            said.append(
                [
                    Prediction(*model, label, confidence, tentative=tentative)
                    for label, confidence, tentative in json.loads(path.read_text())
                ]
            )
        for place, row in enumerate(rows[:first]):
            predictions = [by_model[place] for by_model in said]
            indicators = dict(zip(names, row.tolist(), strict=True))
            yield Heard(window(place), indicators, predictions, self.moments[place].reading)


def _save(path: Path, arrays: dict[str, Any]) -> None:
    """Moved into place at the end, so that an interrupted run leaves nothing half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part.npz")
    np.savez(unfinished, **arrays)
    unfinished.replace(path)


def _write(path: Path, text: str) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_text(text)
    unfinished.replace(path)
