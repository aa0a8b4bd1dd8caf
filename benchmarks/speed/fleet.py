"""What the fleet's size and age do to a window's cost, and to the memory held for each asset."""

import asyncio
import gc
import sys
from types import FunctionType, ModuleType

import click

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import topics
from coilwatch.serving.heap import settle_heap
from coilwatch_cli.bench.timed_fleet import TimedFleet, commissioned_state
from coilwatch_cli.bench.timing import ROUNDS
from coilwatch_cli.bench.workload import CADENCE_S, UNITS, Workload

_SMALL, _LARGE = 100, 1000


def held_bytes(root: object) -> int:
    """Return the size of all that an object refers to, but for code."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        one = waiting.pop()
        if id(one) not in seen and not isinstance(one, type | ModuleType | FunctionType):
            seen.add(id(one))
            total += sys.getsizeof(one)
            # A view of an array neither counts its data nor shows the collector where that is.
            waiting += [*gc.get_referents(one), getattr(one, "base", None)]
    return total


def _memory(fleet: TimedFleet, assets: int) -> str:
    parts = fleet.pipeline.alerting.processor.store, fleet.pipeline.windowing.processor.aligner
    alerting, windowing = (held_bytes(part) / assets / 1e3 for part in parts)
    return f"{alerting:.1f} kB an asset in alerting, {windowing:.1f} kB in windowing"


async def _compare(minutes: int) -> None:
    settle_heap()
    workload = Workload()
    classifiers = [Classifier(folder) for folder in find_bundles(None).values()]
    stored = await commissioned_state(workload, classifiers)
    fleets = {n: TimedFleet(workload, classifiers, n, stored.of_fleet(n)) for n in (_SMALL, _LARGE)}
    for fleet in fleets.values():
        await fleet.play_round()
        fleet.reset_costs()
    for _ in range(ROUNDS):
        for fleet in fleets.values():
            await fleet.play_round()
    costs_ms = {}
    for assets, fleet in fleets.items():
        costs_ms[assets] = fleet.stopwatch.spent_ns.total() / fleet.records[topics.WINDOWS] / 1e6
        click.echo(f"{assets} assets: {costs_ms[assets]:.2f} ms a window; {_memory(fleet, assets)}")
    click.echo(f"From {_SMALL} to {_LARGE}: {costs_ms[_LARGE] / costs_ms[_SMALL] - 1:+.1%}")

    fleet = fleets[_LARGE]
    windows = fleet.records[topics.WINDOWS]
    flows = (f"{topic.name} {size / windows:,.0f}" for topic, size in fleet.bytes.most_common())
    click.echo(f"Bytes written for a window: {', '.join(flows)}")

    fleet = TimedFleet(workload, classifiers, UNITS, stored)
    for minute in range(1, minutes + 1):
        for _ in range(60 // CADENCE_S):
            await fleet.play_round()
        if minute in (1, minutes // 2, minutes):
            click.echo(f"{UNITS} assets after {minute} simulated minutes: {_memory(fleet, UNITS)}")


@click.command("fleet")
@click.option("--minutes", type=click.IntRange(1), default=120, help="For the growth of memory.")
def command(minutes: int) -> None:
    """100 assets against 1,000, in one process, and memory against time."""
    asyncio.run(_compare(minutes))
