"""Every service through Kafka and gRPC: flat out for its cost, then at half of that for delay."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import click
import numpy as np

from benchmarks.speed.deployment import BROKER, Deployment, deployed
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, Event
from coilwatch.schema.conditions import ARC
from coilwatch.signals.recipe import shortest_capture_s
from coilwatch_alerting.rules.policy import ARC_WINDOWS
from coilwatch_cli.bench.timed_fleet import commissioned_state
from coilwatch_cli.bench.timing import Peer, time_peer
from coilwatch_cli.bench.workload import UNITS, Workload, asset_name
from coilwatch_lab.paper_reference import Papers
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State

_BURST_S = shortest_capture_s(50)
_ONSETS = 3
"""The arcs begin in so many rounds, and not all at once."""
_PEER_TURNS = 4
_STREAMS = 4
_IDLE_S = 10


@dataclass(frozen=True)
class Cost:
    windows_per_s: float
    cpu_ms: dict[str, float]
    """For a window, by process."""

    @property
    def services_ms(self) -> float:
        return sum(ms for name, ms in self.cpu_ms.items() if name != BROKER)


class Sender:
    def __init__(self, deployment: Deployment, workload: Workload, assets: int) -> None:
        self._deployment, self._workload, self._assets = deployment, workload, assets
        self._arc = record(workload.units[0], State(ARC), _BURST_S, 0)
        self._sent = 0

    def run(self, windows: int, per_s: float = np.inf, arcs: bool = False) -> Cost:
        """Send bursts, each as it ends, and wait until the last is decided."""
        before_s, start_s = self._deployment.cpu_s(), time.monotonic()
        streams = [
            self._requests(range(n, windows, _STREAMS), per_s, arcs) for n in range(_STREAMS)
        ]
        with ThreadPoolExecutor(_STREAMS) as senders:
            list(senders.map(self._deployment.push, streams))
        self._sent += windows
        self._deployment.wait_until_decided(self._sent)
        rate = windows / (time.monotonic() - start_s)
        after_s = self._deployment.cpu_s()
        return Cost(
            rate, {name: 1e3 * (after_s[name] - s) / windows for name, s in before_s.items()}
        )

    def _requests(self, turns: range, per_s: float, arcs: bool) -> Iterator[PushRequest]:
        start_s = time.time()
        for turn in turns:
            round_, number = divmod(turn, self._assets)
            # A paced burst is dated by when it was due, so a sender held back hides no delay.
            end_s = start_s + turn / per_s if per_s < np.inf else time.time()
            time.sleep(max(0.0, end_s - time.time()))
            origin_ns = round((end_s - _BURST_S) * 1e9)
            if arcs and number % UNITS == 0 and round_ >= number // UNITS % _ONSETS:
                blocks = self._arc.blocks(self._arc.capture(asset_name(number), origin_ns))
                yield from (protobuf.write_request(block) for _, block in blocks)
            else:
                yield from self._workload.requests(number, origin_ns)


def _delays(
    deployment: Deployment, send: Callable[[], Cost], alarms: int
) -> tuple[Cost, list[float]]:
    """Return the seconds from each deciding window's last sample until a consumer had its alert."""
    delays_s: list[float] = []
    with closing(deployment.alerts()) as consumer, ThreadPoolExecutor(1) as beside:
        consumer.poll(1000)
        sending, is_last = beside.submit(send), False
        while not is_last:
            is_last = sending.done()
            for messages in consumer.poll(1000 if is_last else 100).values():
                now_s = time.time()
                for alert in (Alert.from_bytes(message.value) for message in messages):
                    if (alert.condition, alert.event) == (ARC, Event.RAISED):
                        delays_s.append(now_s - alert.time.timestamp())
    cost = sending.result()
    if len(delays_s) != alarms:
        raise click.ClickException(f"{alarms} assets arced, and {len(delays_s)} alarms came")
    return cost, delays_s


def _idle_cores(deployment: Deployment) -> dict[str, float]:
    before_s = deployment.cpu_s()
    time.sleep(_IDLE_S)
    return {name: (s - before_s[name]) / _IDLE_S for name, s in deployment.cpu_s().items()}


def _papers_ms(papers: Peer, workload: Workload) -> list[float]:
    return [1e3 * time_peer(papers, workload.bursts[0], not turn) for turn in range(_PEER_TURNS)]


@click.command("stack")
@click.option("--assets", type=click.IntRange(UNITS), default=1000)
@click.option("--windows", type=click.IntRange(1), default=10_000, help="Sent flat out.")
@click.option("--partitions", type=click.IntRange(1), default=topics.DEFAULT_PARTITIONS)
@click.option("--delay/--no-delay", default=True, help="Go on to half of the capacity.")
def command(assets: int, windows: int, partitions: int, delay: bool) -> None:
    """CPU, memory and delay of the services, through Apache Kafka and gRPC. Needs Linux."""
    workload, papers = Workload(), Papers().judge
    classifiers = [Classifier(folder) for folder in find_bundles(None).values()]
    stored = asyncio.run(commissioned_state(workload, classifiers)).of_fleet(assets)
    with deployed(stored, partitions) as deployment:
        sender = Sender(deployment, workload, assets)
        sender.run(max(assets, windows // 5))
        early_mb, peer_ms = deployment.resident_mb(), _papers_ms(papers, workload)
        full = sender.run(windows)
        late_mb = deployment.resident_mb()
        papers_ms = float(np.mean(peer_ms + _papers_ms(papers, workload)))
        idle = _idle_cores(deployment)
        costs = {"flat out": full}
        delays_s: list[float] = []
        if delay:
            paced = assets * (_ONSETS - 1 + ARC_WINDOWS), full.windows_per_s / 2
            alarms = len(range(0, assets, UNITS))
            half, delays_s = _delays(deployment, lambda: sender.run(*paced, arcs=True), alarms)
            costs["at half"] = half
        peak_mb = deployment.resident_mb("VmHWM")

    click.echo(f"{assets} assets, {partitions} partitions. CPU ms a window, and resident MB")
    headings = "", *costs, "idle CPU", "MB before", "after", "peak"
    click.echo("".join(f"{heading:>10}" for heading in headings))
    for name in full.cpu_ms:
        times = "".join(f"{cost.cpu_ms[name]:10.2f}" for cost in costs.values())
        sizes = "".join(f"{mb[name]:10.0f}" for mb in (early_mb, late_mb, peak_mb))
        click.echo(f"{name:<10}{times}{idle[name]:10.3f}{sizes}")
    for name, cost in costs.items():
        click.echo(
            f"{name}: {cost.windows_per_s:.0f} windows/s; the services take {cost.services_ms:.2f} "
            f"ms, and the papers {papers_ms:.1f} ms, {papers_ms / cost.services_ms:.1f} times that"
        )
    if delays_s:
        median, worst = np.quantile(delays_s, [0.5, 0.99])
        click.echo(
            f"Sample to alarm, {len(delays_s)} alarms: median {median:.2f} s, p99 {worst:.2f} s"
        )
