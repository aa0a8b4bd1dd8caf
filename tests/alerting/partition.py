"""Alerting's processor on a timeline in seconds, with real records and scripted models."""

import asyncio
from itertools import count

import numpy as np

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, AssetCondition, Command, Heartbeat
from coilwatch.schema.records import DeadLetter, Record, Tick
from coilwatch.schema.trends import Trend
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.captures import Capture
from coilwatch.signals.quality import Defect
from coilwatch.signals.readings import Reading
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch.signals.windows import Window
from coilwatch_alerting.processor import Alerting, Assignment
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state_store import Store

MINUTE, HOUR, DAY = 60, 3600, 86_400
EPOCH_S = 1_800_000_000
_PHASE = 2 * np.pi * CYCLES * np.arange(POINTS) / POINTS
HUM = np.sin(2 * _PHASE) + 0.3 * np.sin(4 * _PHASE)


def ns(seconds):
    return round((EPOCH_S + seconds) * 1e3) * 10**6


def accelerometer(name="acc", channel="z"):
    return Source(Kind.VIBRATION, 25_600, (Channel(channel, "m/s2", name),))


ACCELEROMETER = accelerometer()


def windows(dated, sources=(ACCELEROMETER,), seconds=0.2, flat=False, hum=1.0, **capture):
    """The windows of one capture of a humming transformer."""
    fields = {"asset": "T1", "id": sources[0].channels[0].sensor or "c", "line_hz": 50} | capture
    capture = Capture(
        origin_ns=ns(dated), duration_ns=round(seconds * 1e9), sources=sources, **fields
    )
    rng = np.random.default_rng(ns(dated))
    for index in range(capture.windows):
        signals = {
            s.kind: np.float32(hum * HUM + rng.normal(0, 0.01, (len(s.channels), POINTS)))
            for s in sources
        }
        dead = dict.fromkeys(signals, Defect.FLAT)
        yield Window(capture, index, {}, dead) if flat else Window(capture, index, signals, {})


class Model:
    """Says `label` of every window with a signal, unless `reply` makes the whole reply."""

    answering, absent = True, False

    def __init__(self, model="convnext", label="normal"):
        self.model, self.label, self.reply = model, label, None

    async def predict(self, windows, references):
        if self.reply:
            return self.reply(list(windows))
        labels = [self.label if window.signals else "bad_data" for window in windows]
        return [Prediction(self.model, "v1", label, 0.8) for label in labels]


class Partition:
    def __init__(self, fleet=None, models=None, assignment=None):
        self.fleet, self.models = fleet or Fleet(), [Model()] if models is None else models
        self.assignment = assignment or Assignment(0, 1)
        self.now, self.stored, self.published = 0.0, {}, []
        self._offsets = count()
        self.restart()

    def restart(self):
        store = Store(self.stored, self.fleet)
        self.alerting = Alerting(self.assignment, store, self.models, lambda: ns(self.now))

    def receives(self, items, at=None, arrived=None):
        self.now = self.now if at is None else at
        records = [
            self._record(topics.WINDOWS, item.asset, protobuf.write_window_record(item), arrived)
            for item in items
        ]
        self._write(asyncio.run(self.alerting.process(records)))

    def captures(self, at, **details):
        for time in at:
            self.receives(windows(time - 1, **details), time)

    def reads(self, at, dated=lambda time: time, asset="T1", **values):
        for time in at:
            self.receives([Reading(asset, ns(dated(time)), **values)], time)

    def waits(self, until, **tick):
        self.now = until
        self._write(self.alerting.on_tick(Tick(**{"log_time_ns": ns(until)} | tick)))

    def commands(self, action, condition=None, asset="T1", by="shift A", **fields):
        fields.setdefault("id", f"command {next(self._offsets)}")
        if condition:
            fields["incident"] = self.alarm(condition, asset).incident
        command = Command(asset=asset, action=action, by=by, **fields)
        self.delivers([command])
        return command

    def delivers(self, commands, arrived=None):
        records = [self._record(topics.COMMANDS, c.asset, c.to_bytes(), arrived) for c in commands]
        self._write(self.alerting.apply_commands(records))

    def values(self, topic, asset=None):
        own = (o for o in self.published if asset is None or o.key == asset.encode())
        return [output.value for output in own if output.topic == topic]

    def condition(self, asset="T1"):
        """As a console would have it: a change with no event is published within 10 s."""
        return AssetCondition.from_bytes(self.values(topics.CONDITION, asset)[-1])

    def settled(self, asset="T1"):
        self.waits(until=self.now + 10)
        return self.condition(asset)

    def alarm(self, condition, asset="T1"):
        (alarm,) = [a for a in self.condition(asset).alarms if a.condition == condition]
        return alarm

    @property
    def alerts(self):
        return list(map(Alert.from_bytes, self.values(topics.ALERTS)))

    @property
    def events(self):
        return [f"{alert.condition} {alert.event}" for alert in self.alerts]

    @property
    def dead_letters(self):
        return list(map(DeadLetter.from_bytes, self.values(topics.DEAD_LETTERS)))

    @property
    def trends(self):
        return list(map(Trend.from_bytes, self.values(topics.TRENDS)))

    @property
    def heartbeat(self):
        return Heartbeat.from_bytes(self.values(topics.HEARTBEATS)[-1])

    def _record(self, topic, asset, value, arrived):
        arrived_ns = ns(self.now if arrived is None else arrived)
        return Record(topic, 0, next(self._offsets), arrived_ns, asset.encode(), value)

    def _write(self, step):
        self.published += step.outputs
        for output in step.outputs:
            assert len(output.key) + len(output.value) < topics.MAX_RECORD_BYTES, output.topic
            if output.topic == topics.ALERTING_STATE:
                self.stored[output.key] = output.value
        self.stored = {key: value for key, value in self.stored.items() if value}
