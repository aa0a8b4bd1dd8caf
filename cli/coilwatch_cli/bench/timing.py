"""Times the pipeline for one simulated minute, and a peer in turn with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.schema import topics
from coilwatch.serving.heap import settle_heap
from coilwatch.signals.recording import Recording
from coilwatch_cli.bench.timed_fleet import TimedFleet, commissioned_state
from coilwatch_cli.bench.workload import CADENCE_S, UNITS, Workload

Peer = Callable[[Sequence[Recording]], object]

ROUNDS = 60 // CADENCE_S
PEER_BATCH = 4
"""The papers' pipeline is slower on fewer bursts at once, and no quicker on more."""


@dataclass(frozen=True)
class Timing:
    windows: int
    stages_ms: dict[str, float]
    """CPU time for a window."""
    peer_ms: float | None

    @property
    def total_ms(self) -> float:
        return sum(self.stages_ms.values())


async def time_pipeline(
    classifiers: Sequence[Classifier], assets: int, peer: Peer | None = None, batch: int = BATCH
) -> Timing:
    """Taking turns, both sides meet the same changes in the machine's speed."""
    settle_heap()
    workload = Workload()
    stored = await commissioned_state(workload, classifiers)
    fleet = TimedFleet(workload, classifiers, assets, stored.of_fleet(assets), batch)
    # The first round fits the stored baselines, as a service does once when it starts.
    await fleet.play_round()
    fleet.reset_costs()
    peer_s = []
    for round_ in range(ROUNDS):
        await fleet.play_round()
        if peer:
            peer_s.append(time_peer(peer, workload.bursts[round_ % UNITS], warm_up=not round_))
    windows = fleet.records[topics.WINDOWS]
    stages_ms = {stage: ns / windows / 1e6 for stage, ns in fleet.stopwatch.spent_ns.items()}
    return Timing(windows, stages_ms, 1e3 * sum(peer_s) / ROUNDS if peer else None)


def time_peer(peer: Peer, bursts: Sequence[Recording], warm_up: bool) -> float:
    """Return the CPU seconds for a window."""
    if warm_up:
        peer(bursts[-PEER_BATCH:])
    start_s = time.process_time()
    peer(bursts[:PEER_BATCH])
    return (time.process_time() - start_s) / PEER_BATCH
