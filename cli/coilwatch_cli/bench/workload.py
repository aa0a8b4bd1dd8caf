"""What a simulated fleet sends: a burst of all three sources from each asset, every 5 seconds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import sin

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.models.classifier import Classifier
from coilwatch.signals.captures import Burst, Scaling
from coilwatch.signals.recipe import shortest_capture_s
from coilwatch.signals.recording import Recording
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import Unit, make_unit

CADENCE_S = 5
CADENCE_NS = CADENCE_S * 10**9
UNITS = 4
"""Simulating costs more than judging, so assets share the signals of this many units."""

_BURSTS = 16
_PEAK_COUNT = 30_000
_FIRST_UNIT = 3_000_000
"""The shipped models were trained on other units."""


def asset_name(number: int) -> str:
    return f"bench-{number:06d}"


class Workload:
    def __init__(self) -> None:
        self.units = [make_unit(_FIRST_UNIT + number) for number in range(UNITS)]
        self.bursts = list(map(_bursts_of, self.units))
        """By unit. They are healthy, as nearly all of a fleet is, at loads that vary."""
        self._converted = [list(map(converted, bursts)) for bursts in self.bursts]

    def burst(self, number: int, origin_ns: int) -> Burst:
        """Return what one asset sends. Each burst is a capture of its own."""
        turn = origin_ns // CADENCE_NS + number // UNITS
        return dated(self._converted[number % UNITS][turn % _BURSTS], number, origin_ns)


def converted(recording: Recording) -> Burst:
    """Return a short recording as 16-bit converters would give it."""
    blocks = []
    for _, block in recording.blocks(recording.capture()):
        scales = (np.abs(block.samples).max(axis=1) / _PEAK_COUNT).astype(np.float32)
        counts = np.rint(block.samples / scales[:, None]).astype(np.int16)
        blocks.append(replace(block, samples=counts, scaling=Scaling(tuple(scales.tolist()))))
    return Burst(tuple(blocks))


def dated(burst: Burst, number: int, origin_ns: int) -> Burst:
    capture = replace(
        burst.capture, asset=asset_name(number), id=str(origin_ns), origin_ns=origin_ns
    )
    return Burst(tuple(replace(block, capture=capture) for block in burst.blocks))


def check_fit(classifiers: Iterable[Classifier]) -> None:
    """Refuse a model that would pass over the simulated sensors, and so seem to cost nothing."""
    sent = {source.kind: len(source.channels) for source in make_unit(_FIRST_UNIT).sources}
    for classifier in classifiers:
        for kind, taken in classifier.manifest.inputs.items():
            if taken.channels != sent[kind]:
                raise BadInputError(
                    f"the {classifier.name} model takes {taken.channels} channel(s) of "
                    f"{kind}, and the bench's transformers send {sent[kind]}. Leave out --model."
                )


def copy_state(state: Mapping[bytes, bytes], assets: int) -> dict[bytes, bytes]:
    """Give each asset of a fleet the stored state of the first that has the same unit."""
    copies = {}
    for number in range(assets):
        first, own = asset_name(number % UNITS).encode(), asset_name(number).encode()
        for key, value in state.items():
            if key.startswith(first):
                copies[key.replace(first, own)] = value.replace(first, own)
    return copies


def _bursts_of(unit: Unit) -> list[Recording]:
    seconds = shortest_capture_s(unit.line_hz)
    return [record(unit, State(load=0.7 + 0.2 * sin(n)), seconds, n) for n in range(_BURSTS)]
