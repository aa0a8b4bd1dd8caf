"""Times the pipeline for one simulated minute, and a rival in turn with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coilwatch.models.classifier import BATCH, Classifier
from coilwatch.schema import topics
from coilwatch.serving.heap import settle_heap
from coilwatch.signals.recording import Recording
from coilwatch_cli.bench.timed_fleet import TimedFleet, mature
from coilwatch_cli.bench.workload import CADENCE_S, UNITS, Workload

Rival = Callable[[Sequence[Recording]], object]

ROUNDS = 60 // CADENCE_S
RIVAL_BATCH = 4
"""The papers' pipeline is slower on fewer bursts at once, and no quicker on more."""


@dataclass(frozen=True)
class Timing:
    windows: int
    stages_ms: dict[str, float]
    """CPU time for a window."""
    rival_ms: float | None

    @property
    def total_ms(self) -> float:
        return sum(self.stages_ms.values())


async def time_pipeline(
    classifiers: Sequence[Classifier], assets: int, rival: Rival | None = None, batch: int = BATCH
) -> Timing:
    """Taking turns, both sides meet the same changes in the machine's speed."""
    settle_heap()
    workload = Workload()
    stored = await mature(workload, classifiers)
    fleet = TimedFleet(workload, classifiers, assets, stored.of_fleet(assets), batch)
    # The first round fits the stored baselines, as a service does once when it starts.
    await fleet.play_round()
    fleet.forget_costs()
    rival_s = []
    for round_ in range(ROUNDS):
        await fleet.play_round()
        if rival:
            rival_s.append(time_rival(rival, workload.bursts[round_ % UNITS], warm_up=not round_))
    windows = fleet.records[topics.WINDOWS]
    stages_ms = {stage: ns / windows / 1e6 for stage, ns in fleet.stopwatch.spent_ns.items()}
    return Timing(windows, stages_ms, 1e3 * sum(rival_s) / ROUNDS if rival else None)


def time_rival(rival: Rival, bursts: Sequence[Recording], warm_up: bool) -> float:
    """Return the CPU seconds for a window."""
    if warm_up:
        rival(bursts[-RIVAL_BATCH:])
    start_s = time.process_time()
    rival(bursts[:RIVAL_BATCH])
    return (time.process_time() - start_s) / RIVAL_BATCH
