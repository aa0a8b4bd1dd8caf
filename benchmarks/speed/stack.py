"""Every service through Kafka and gRPC: flat out for its cost, then at half of that for delay."""

import asyncio
import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import click
import numpy as np

from benchmarks.speed.deployment import deployed, running_kafka
from benchmarks.speed.release import COMMIT, Checkout
from benchmarks.speed.traffic import Cost, Traffic
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import topics
from coilwatch_cli.bench.timed_fleet import commissioned_state
from coilwatch_cli.bench.timing import time_peer
from coilwatch_cli.bench.workload import UNITS, Workload
from coilwatch_lab.paper_reference import Papers

FLAT_OUT, AT_HALF = "flat out", "at half"

_TURNS = 4
"""The sides take turns, so that they meet the same changes in the machine's speed."""
_IDLE_S = 10


@dataclass
class Side:
    """One deployment, and what was measured of it."""

    title: str
    traffic: Traffic
    costs: dict[str, Cost] = field(default_factory=lambda: {FLAT_OUT: Cost()})
    delays_s: list[float] = field(default_factory=list)
    idle_cores: dict[str, float] = field(default_factory=dict)

    def show(self) -> None:
        deployment = self.traffic.deployment
        click.echo(f"{self.title}. CPU ms a window, and resident MB")
        click.echo("".join(f"{text:>10}" for text in ("", *self.costs, "idle CPU", "peak MB")))
        for name, peak_mb in deployment.resident_mb("VmHWM").items():
            times = "".join(f"{cost.ms(name):10.2f}" for cost in self.costs.values())
            click.echo(f"{name:<10}{times}{self.idle_cores[name]:10.3f}{peak_mb:10.0f}")
        totals = "".join(f"{cost.services_ms:10.2f}" for cost in self.costs.values())
        rates = "".join(f"{cost.windows_per_s:10.0f}" for cost in self.costs.values())
        click.echo(f"{'services':<10}{totals}\n{'windows/s':<10}{rates}")
        if self.delays_s:
            median, worst = np.quantile(self.delays_s, [0.5, 0.99])
            click.echo(
                f"Sample to alarm, {len(self.delays_s)} alarms: median {median:.2f} s, "
                f"p99 {worst:.2f} s"
            )
        click.echo()


def _measure(
    sides: list[Side], workload: Workload, assets: int, windows: int, delay: bool
) -> float:
    """Return the CPU ms that the papers' pipeline takes for a window, timed in turn."""
    papers, papers_s = Papers().judge, []
    for side in sides:
        side.traffic.run(max(assets, windows // 5))
    for turn in range(_TURNS):
        for side in sides:
            side.costs[FLAT_OUT] += side.traffic.run(max(1, windows // _TURNS))
        papers_s.append(time_peer(papers, workload.bursts[0], warm_up=not turn))
    before = [side.traffic.deployment.cpu_s() for side in sides]
    time.sleep(_IDLE_S)
    for side, before_s in zip(sides, before, strict=True):
        after_s = side.traffic.deployment.cpu_s()
        side.idle_cores = {name: (s - before_s[name]) / _IDLE_S for name, s in after_s.items()}
    for side in sides if delay else ():
        per_s = side.costs[FLAT_OUT].windows_per_s / 2
        side.costs[AT_HALF], side.delays_s = side.traffic.run_with_arcs(per_s)
    return 1e3 * float(np.mean(papers_s))


@click.command("stack")
@click.option("--assets", type=click.IntRange(UNITS), default=1000)
@click.option("--windows", type=click.IntRange(1), default=10_000, help="Sent flat out.")
@click.option("--partitions", type=click.IntRange(1), default=topics.DEFAULT_PARTITIONS)
@click.option("--delay/--no-delay", default=True, help="Go on to half of the capacity.")
@click.option("--release", is_flag=True, help=f"Also run version 0.1.0, from commit {COMMIT}.")
@click.option("--blocks", is_flag=True, help="Also send float32 blocks, as to version 0.1.0.")
def command(
    assets: int, windows: int, partitions: int, delay: bool, release: bool, blocks: bool
) -> None:
    """CPU, memory and delay of the services, through Apache Kafka and gRPC. Needs Linux."""
    workload = Workload()
    classifiers = [Classifier(folder) for folder in find_bundles(None).values()]
    stored = asyncio.run(commissioned_state(workload, classifiers))
    with running_kafka() as kafka, ExitStack() as stack:

        def add(title: str, in_blocks: bool, checkout: Checkout | None = None) -> Side:
            state = (checkout.commissioned_state() if checkout else stored).of_fleet(assets)
            deployment = stack.enter_context(deployed(kafka, state, partitions, checkout))
            return Side(title, Traffic(deployment, workload, assets, in_blocks))

        sides = (
            [add("Version 0.1.0", True, Checkout.make(kafka.folder / COMMIT))] if release else []
        )
        sides += [add("Float32 blocks", True)] if blocks else []
        sides.append(add("16-bit bursts", False))
        papers_ms = _measure(sides, workload, assets, windows, delay)
        click.echo(f"{assets} assets, {partitions} partitions, load {os.getloadavg()[1]:.1f}\n")
        for side in sides:
            side.show()

    for side in sides[1:] if release else ():
        ratios = (
            f"{sides[0].costs[name].services_ms / cost.services_ms:.2f} times less {name}"
            for name, cost in side.costs.items()
        )
        click.echo(f"{side.title}, against version 0.1.0: {', '.join(ratios)}")
    for name, cost in sides[-1].costs.items():
        click.echo(
            f"{name}: {cost.windows_per_s:.0f} windows/s; the services take {cost.services_ms:.2f} "
            f"ms, and the papers {papers_ms:.1f} ms, {papers_ms / cost.services_ms:.1f} times that"
        )
