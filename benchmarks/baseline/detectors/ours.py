"""Coilwatch's baseline, as the alerting service and `diagnose` call it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmarks.baseline.trials import Scores, SensorBurst, UnitTrial, lasting
from coilwatch.baseline.detector import Assessment, Baseline, Commissioning, OperatingReadings
from coilwatch.baseline.recordings import compare, learn
from coilwatch.features.condition_indicators import measure
from coilwatch.signals.readings import Reading
from coilwatch_alerting.handlers.measurements import on_reading
from coilwatch_alerting.state import Asset
from coilwatch_lab.caching import code_key

NAME = "Coilwatch"
ANY_CHANGE = "Coilwatch, any change"
"""Advisories count too, as they do for `anomalous` in `diagnose`."""
UNDECIDED = "Coilwatch, undecided"
"""1 where it could not judge, so that silence does not pass for `normal`."""
WITH_READINGS = ", with readings"

_Measured = Sequence[tuple[Mapping[str, float], Reading]]
_COMMISSIONING = Commissioning(load_coverage=0)


class Ours:
    key = f"coilwatch {code_key('coilwatch', 'coilwatch_alerting')}"

    def score(self, trial: UnitTrial) -> Scores:
        if trial.is_files:
            learnt = learn(burst.recording for burst in trial.past)
            judged = {name: compare(one.recording, learnt) for name, (one,) in trial.cases.items()}
            return {
                NAME: {name: found.score for name, found in judged.items()},
                UNDECIDED: {name: float(not found.is_decided) for name, found in judged.items()},
            }
        past = _measure(trial.past)
        cases = {name: _measure(bursts) for name, bursts in trial.cases.items()}
        scores: Scores = defaultdict(dict)
        for suffix in ("", WITH_READINGS):
            baseline = Baseline()
            _observe(baseline, past, bool(suffix))
            for name, measured in cases.items():
                found = _observe(baseline.model_copy(deep=True), measured, bool(suffix))
                scores[NAME + suffix][name] = lasting([one.fault_score for one in found])
                scores[ANY_CHANGE + suffix][name] = lasting([one.score for one in found])
                scores[UNDECIDED + suffix][name] = lasting([1.0 - one.is_decided for one in found])
        return scores


def _measure(bursts: Sequence[SensorBurst]) -> _Measured:
    return [(measure(next(one.recording.windows())), one.reading) for one in bursts if one.reading]


def _observe(baseline: Baseline, measured: _Measured, readings: bool) -> list[Assessment]:
    return [
        baseline.observe(
            indicators,
            _operating(reading) if readings else OperatingReadings(),
            reading.time_ns,
            _COMMISSIONING,
        )
        for indicators, reading in measured
    ]


def _operating(reading: Reading) -> OperatingReadings:
    """Return what the alerting service gives the baseline of a reading."""
    asset = Asset(reading.asset)
    on_reading(asset, reading, reading.time_ns)
    return asset.operating_at(reading.time_ns, False)
