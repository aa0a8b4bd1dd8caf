"""Simulated captures for the tests that drive whole services."""

import time

from coilwatch.baseline.recordings import learn
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

UNSEEN_UNITS = 3_000_000


def captures_of(asset, labels, unit=0, seconds=0.2, start_ns=None):
    """Return a capture and its blocks for each label, back to back, on a unit never trained on."""
    transformer = make_unit(UNSEEN_UNITS + unit)
    origin_ns = start_ns or time.time_ns() - round(len(labels) * seconds * 1e9)
    captures = []
    for seed, label in enumerate(labels):
        recording = record(transformer, State(label, load=0.8), seconds, seed)
        capture = recording.capture(asset, origin_ns)
        captures.append((capture, [block for _, block in recording.blocks(capture, 0.1)]))
        origin_ns += capture.duration_ns
    return captures


def healthy_baseline(unit):
    """Learn a unit of the paper's rig from twelve windows, at four loads."""
    return learn(record(unit, State(load=0.4 + seed / 6), 0.52, 90 + seed) for seed in range(4))


def blocks_in(captures):
    return [block for _, blocks in captures for block in blocks]
