from itertools import count

import numpy as np
import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, AssetCondition, Command
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.captures import Capture
from coilwatch.signals.readings import Reading
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import commands, measurements, timers
from coilwatch_alerting.rules.policy import Fleet, Policy
from coilwatch_alerting.state_store import Store
from tests.alerting.partition import Partition, ns

SOURCES = {
    Kind.VIBRATION: Source(Kind.VIBRATION, 25_600, (Channel(),)),
    Kind.ULTRASOUND: Source(Kind.ULTRASOUND, 192_000, (Channel(),)),
}
SIGNAL = np.ones((1, POINTS), np.float32)


class Transformer:
    """One asset on a timeline in seconds. It is restarted from storage at every step."""

    def __init__(self):
        self.policy = Policy()
        self.stored, self.published = {}, []
        self.now = 0.0
        self._commands = count()

    def receives(self, label, at, model="convnext", seconds=0.2, arrives=None, **details):
        """A capture at each time. `label` is for all its windows, or a list with one for each."""
        kinds, defects = details.get("kinds", SOURCES), details.get("defects", {})
        sources = tuple(SOURCES[kind] for kind in kinds)
        signals = {kind: SIGNAL for kind in kinds if kind not in defects}
        for start in at:
            backfill = details.get("backfill", False)
            capture = Capture("T1", "c", ns(start), round(seconds * 1e9), 50, sources, backfill)
            labels = [label] * capture.windows if isinstance(label, str | dict) else label
            for index, said in enumerate(labels):
                said = said if isinstance(said, dict) else {model: said}
                confidence = details.get("confidence", 0.8)
                weights = dict.fromkeys(details.get("judged", signals), 1.0)
                shares, awaits = details.get("probabilities", {}), details.get("awaits", False)
                predictions = [
                    Prediction(name, "v1", verdict, confidence, shares, weights, awaits)
                    for name, verdict in said.items()
                ]
                window = Window(capture, index, signals, defects)
                indicators = details.get("indicators", {})
                self._step(
                    arrives or start, measurements.on_window, window, indicators, predictions
                )

    def reads(self, at, **values):
        for time in at:
            self._step(time, measurements.on_reading, Reading("T1", ns(time), **values))

    def waits(self, until, caught_up=True):
        self._step(until, lambda asset, now_ns: timers.on_tick(asset, now_ns, caught_up))

    def commands(self, action, condition=None, **fields):
        fields.setdefault("id", f"command {next(self._commands)}")
        if condition:
            fields["incident"] = self.alarm(condition).incident
        command = Command(asset="T1", action=action, by="operator", **fields)
        return self._step(self.now, commands.apply_command, command)

    def values(self, topic):
        return [output.value for output in self.published if output.topic == topic]

    @property
    def alerts(self):
        return [Alert.from_bytes(value) for value in self.values(topics.ALERTS)]

    @property
    def events(self):
        return [f"{alert.condition} {alert.event}" for alert in self.alerts]

    @property
    def condition(self):
        return AssetCondition.from_bytes(self.values(topics.CONDITION)[-1])

    def alarm(self, condition):
        (alarm,) = [alarm for alarm in self.condition.alarms if alarm.condition == condition]
        return alarm

    def _step(self, time, decide, *arguments):
        self.now = max(self.now, time)
        store = Store(self.stored, Fleet(self.policy))
        asset = store.asset("T1")
        result = decide(asset, *arguments, ns(self.now))
        outputs = store.flush(asset, ns(self.now)).outputs
        self.published += outputs
        self.stored |= {o.key: o.value for o in outputs if o.topic == topics.ALERTING_STATE}
        self.stored = {key: value for key, value in self.stored.items() if value}
        return result


@pytest.fixture
def t1():
    return Transformer()


@pytest.fixture
def site():
    return Partition()


@pytest.fixture(scope="session")
def new_transformer():
    return Transformer
