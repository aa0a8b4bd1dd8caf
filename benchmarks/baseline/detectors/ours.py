"""Coilwatch's baseline, as the alerting service and `diagnose` call it."""

from collections.abc import Mapping, Sequence

from benchmarks.baseline.trials import Scores, SensorBurst, UnitTrial, lasting
from coilwatch.baseline.detector import Assessment, Baseline, Commissioning, OperatingReadings
from coilwatch.baseline.recordings import compare, learn
from coilwatch.features.condition_indicators import measure
from coilwatch.signals.readings import Reading
from coilwatch_lab.caching import code_key

NAME = "Coilwatch"
ANY_CHANGE = "Coilwatch, any change"
"""Advisories count too, as they do for `anomalous` in `diagnose`."""
WITH_READINGS = ", with readings"

_Measured = Sequence[tuple[Mapping[str, float], Reading]]
_COMMISSIONING = Commissioning(load_coverage=0)


class Ours:
    key = f"coilwatch {code_key('coilwatch')}"

    def score(self, trial: UnitTrial) -> Scores:
        if trial.is_files:
            learnt = learn(burst.recording for burst in trial.past)
            judged = {name: compare(one.recording, learnt) for name, (one,) in trial.cases.items()}
            return {NAME: {name: found.score for name, found in judged.items()}}
        past = _measure(trial.past)
        cases = {name: _measure(bursts) for name, bursts in trial.cases.items()}
        scores: Scores = {}
        for suffix in ("", WITH_READINGS):
            baseline = Baseline()
            _observe(baseline, past, bool(suffix))
            alarms, changes = scores[NAME + suffix], scores[ANY_CHANGE + suffix] = {}, {}
            for name, measured in cases.items():
                found = _observe(baseline.model_copy(deep=True), measured, bool(suffix))
                alarms[name] = lasting([getattr(one, "fault_score", one.score) for one in found])
                changes[name] = lasting([one.score for one in found])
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
    return OperatingReadings(reading.load_pu, reading.voltage_pu, reading.temperatures_c["winding"])
