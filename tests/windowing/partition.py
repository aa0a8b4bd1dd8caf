"""The windowing processor on a log in memory, and signals to send it."""

import asyncio
import json
from dataclasses import replace

import numpy as np

from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Record, Tick
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing

NOW_NS = 1_800_000_000 * 10**9
S = 10**9


def noise(seconds, line_hz=50, seed=0):
    sources = [
        Source(Kind.FLUX, 1600, (Channel(),) * 3, lead_ns=1_300_000),
        Source(Kind.VIBRATION, 12_000.5, (Channel(),)),
        Source(Kind.ULTRASOUND, 48_000, (Channel(),), lead_ns=170_000),
    ]
    draw = np.random.default_rng(seed).standard_normal
    shapes = {s: (len(s.channels), int((seconds + 0.002) * s.rate_hz)) for s in sources}
    return Recording("noise", line_hz, {s.kind: Track.of(s, draw(shapes[s])) for s in sources})


def blocks_of(recording, asset="T1", origin_ns=NOW_NS, block_s=0.1):
    return [block for _, block in recording.blocks(recording.capture(asset, origin_ns), block_s)]


class Partition:
    """A log and its reader, which keeps what a transaction would and loses the rest when killed."""

    def __init__(self, limits=None):
        self.limits = limits or BufferLimits()
        self.log, self.outputs, self.state = [], [], {}
        self.rewind = 0
        self.processor = Windowing(self.limits, {})

    def append(self, items, at_s=0.0, key=None):
        for item in items:
            value = item if isinstance(item, bytes) else protobuf.write_sample_record(item)
            name = key or getattr(item, "asset", "T1")
            place = topics.SAMPLES, 0, len(self.log), NOW_NS + round(at_s * S)
            self.log.append(Record(*place, name.encode(), value))
            self._commit(asyncio.run(self.processor.process(self.log[-1:])))

    def tick(self, until_s, delayed=()):
        self._commit(
            self.processor.on_tick(
                Tick(None if until_s is None else NOW_NS + until_s * S, delayed=frozenset(delayed))
            )
        )

    def kill_and_restart(self):
        self.processor = Windowing(self.limits, self.state)
        again = [replace(record, reread=True) for record in self.log[self.rewind :]]
        self._commit(asyncio.run(self.processor.process(again)))

    def values(self, topic=topics.WINDOWS):
        return [output.value for output in self.outputs if output.topic == topic]

    @property
    def windows(self):
        return [protobuf.read_window_record(value) for value in self.values()]

    @property
    def reasons(self):
        return [json.loads(value)["reason"] for value in self.values(topics.DEAD_LETTERS)]

    def _commit(self, step):
        self.outputs += step.outputs
        self.state |= {o.key: o.value for o in step.outputs if o.topic == topics.WINDOWING_STATE}
        self.rewind = len(self.log) if step.oldest_needed is None else step.oldest_needed
