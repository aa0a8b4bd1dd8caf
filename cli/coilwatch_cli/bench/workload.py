"""What a simulated fleet sends: a burst of all three sources from each asset, every 5 seconds."""

from collections.abc import Iterable, Mapping
from math import sin

from coilwatch.errors import BadInputError
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf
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
_FIRST_UNIT = 3_000_000
"""The shipped models were trained on other units."""


def asset_name(number: int) -> str:
    return f"bench-{number:06d}"


class Workload:
    def __init__(self) -> None:
        self.units = [make_unit(_FIRST_UNIT + number) for number in range(UNITS)]
        self.bursts = list(map(_bursts_of, self.units))
        """By unit. They are healthy, as nearly all of a fleet is, at loads that vary."""

    def requests(self, number: int, origin_ns: int) -> list[PushRequest]:
        """Return the blocks of one asset's burst. Each burst is a capture of its own."""
        turn = origin_ns // CADENCE_NS + number // UNITS
        burst = self.bursts[number % UNITS][turn % _BURSTS]
        blocks = burst.blocks(burst.capture(asset_name(number), origin_ns))
        return [protobuf.write_request(block) for _, block in blocks]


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
