"""What the simulated fleet sends. Every run of one length gets the same, to the byte.

In each scene a new cohort of assets, one for each partition, begins a story of four acts. So
wherever a fault lands, baselines are being learnt, and alarms raised, acknowledged and cleared.
"""

from collections import deque
from dataclasses import dataclass
from functools import cache
from itertools import count
from random import Random

from benchmarks.resilience.site import PARTITIONS
from coilwatch.broker.partitioning import partition_of
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

LEARNING, FAILING, ACKNOWLEDGING, MENDED = ACTS = range(4)
FAULTS = ("short_middle", "arc", "loose_bolts")
"""By partition."""
COMMISSIONING_VOTES = 8
LOAD = 0.8

_CAPTURES = {LEARNING: 9, FAILING: 4, ACKNOWLEDGING: 0, MENDED: 11}
_FIRST_UNIT = 3_000_001
"""The shipped models were trained on other units."""


@dataclass(frozen=True)
class Cue:
    item: Block | Reading
    windows: int = 0
    """How many its asset's capture yields, if this is the capture's last block."""


def cohort(number: int) -> list[str]:
    """Return an asset's name for each partition."""
    names = (f"T{number}.{attempt}" for attempt in count())
    return [next(n for n in names if partition_of(n, PARTITIONS) == p) for p in range(PARTITIONS)]


def cues_of(scene: int, start_ns: int) -> list[Cue]:
    """Interleave the assets' blocks, so that a rewind for one lands inside the others' windows."""
    parts = [
        deque(_act(asset, unit, act, start_ns + scene * 60 * 10**9))
        for act in ACTS[: scene + 1]
        for unit, asset in enumerate(cohort(scene - act))
    ]
    turns = [part for part in parts for _ in part]
    Random(scene).shuffle(turns)
    return [part.popleft() for part in turns]


@cache
def recording(unit: int, label: str, seconds: float, seed: int) -> Recording:
    return record(make_unit(_FIRST_UNIT + unit), State(label, load=LOAD), seconds, seed)


def burst(source: Recording, asset: str, origin_ns: int, block_s: float = 1.0) -> list[Cue]:
    capture = source.capture(asset, origin_ns)
    *earlier, last = (block for _, block in source.blocks(capture, block_s))
    return [*map(Cue, earlier), Cue(last, capture.windows)]


def _act(asset: str, unit: int, act: int, origin_ns: int) -> list[Cue]:
    # Two windows to a failing capture, so that a worker also dies between them.
    label, seconds = (FAULTS[unit], 0.4) if act == FAILING else ("normal", 0.2)
    cues = [Cue(Reading(asset, origin_ns, LOAD, 1.0, {"A": 80.0}))]
    for number in range(_CAPTURES[act]):
        source = recording(unit, label, seconds, 100 * act + number)
        cues += burst(source, asset, origin_ns + number * 10**9, block_s=0.25)
    return cues
