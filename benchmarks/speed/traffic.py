"""Sends the bench's fleet to a deployment over gRPC, and measures what that costs."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from math import inf

import click

from benchmarks.speed.deployment import BROKER, Deployment
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import Alert, Event
from coilwatch.schema.conditions import ARC
from coilwatch.signals.captures import Block, Burst
from coilwatch.signals.recipe import shortest_capture_s
from coilwatch_alerting.rules.policy import ARC_WINDOWS
from coilwatch_cli.bench.workload import UNITS, Workload, converted, dated
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State

_BURST_S = shortest_capture_s(50)
_ONSETS = 3
"""The arcs begin in so many rounds, and not all at once."""
_STREAMS = 4


@dataclass
class Cost:
    windows: int = 0
    seconds: float = 0
    cpu_s: Counter[str] = field(default_factory=Counter)
    """By process."""

    def __add__(self, other: "Cost") -> "Cost":
        totals = self.windows + other.windows, self.seconds + other.seconds
        return Cost(*totals, self.cpu_s + other.cpu_s)

    @property
    def windows_per_s(self) -> float:
        return self.windows / self.seconds

    def ms(self, process: str) -> float:
        """For a window."""
        return 1e3 * self.cpu_s[process] / self.windows

    @property
    def services_ms(self) -> float:
        return sum(self.ms(name) for name in self.cpu_s if name != BROKER)


def as_floats(burst: Burst) -> list[Block]:
    """Return the same samples as a sender for version 0.1.0 gives them."""
    return [replace(b, samples=b.values(0, b.end_sample), scaling=None) for b in burst.blocks]


class Traffic:
    def __init__(
        self, deployment: Deployment, workload: Workload, assets: int, in_blocks: bool = False
    ) -> None:
        """`in_blocks` sends a message of floats for each source, in place of one of counts."""
        self.deployment = deployment
        self._workload, self._assets, self._in_blocks = workload, assets, in_blocks
        self._arc = converted(record(workload.units[0], State(ARC), _BURST_S, 0))
        self._sent = 0

    def run(self, windows: int, per_s: float = inf, arcs: bool = False) -> Cost:
        """Send bursts, each as it ends, and wait until the last is decided."""
        before_s, start_s = Counter(self.deployment.cpu_s()), time.monotonic()
        turns = (range(first, windows, _STREAMS) for first in range(_STREAMS))
        with ThreadPoolExecutor(_STREAMS) as senders:
            list(senders.map(self.deployment.push, (self._requests(t, per_s, arcs) for t in turns)))
        self._sent += windows
        self.deployment.wait_until_decided(self._sent)
        seconds = time.monotonic() - start_s
        return Cost(windows, seconds, Counter(self.deployment.cpu_s()) - before_s)

    def run_with_arcs(self, per_s: float) -> tuple[Cost, list[float]]:
        """Let a quarter of the assets begin to arc.

        Also return the seconds from each deciding window's last sample until a consumer had its
        alert.
        """
        windows, delays_s = self._assets * (_ONSETS - 1 + ARC_WINDOWS), []
        with closing(self.deployment.alerts()) as consumer, ThreadPoolExecutor(1) as beside:
            consumer.poll(1000)
            sending, is_last = beside.submit(self.run, windows, per_s, arcs=True), False
            while not is_last:
                is_last = sending.done()
                for messages in consumer.poll(1000 if is_last else 100).values():
                    now_s = time.time()
                    for alert in (Alert.from_bytes(message.value) for message in messages):
                        if (alert.condition, alert.event) == (ARC, Event.RAISED):
                            delays_s.append(now_s - alert.time.timestamp())
        cost, arcing = sending.result(), len(range(0, self._assets, UNITS))
        if len(delays_s) != arcing:
            raise click.ClickException(f"{arcing} assets arced, and {len(delays_s)} alarms came")
        return cost, delays_s

    def _requests(self, turns: range, per_s: float, arcs: bool) -> Iterator[PushRequest]:
        start_s = time.time()
        for turn in turns:
            round_, number = divmod(turn, self._assets)
            # A paced burst is dated by when it was due, so a sender held back hides no delay.
            end_s = start_s + turn / per_s if per_s < inf else time.time()
            time.sleep(max(0.0, end_s - time.time()))
            origin_ns = round((end_s - _BURST_S) * 1e9)
            if arcs and number % UNITS == 0 and round_ >= number // UNITS % _ONSETS:
                burst = dated(self._arc, number, origin_ns)
            else:
                burst = self._workload.burst(number, origin_ns)
            items: list[protobuf.Sent] = [*as_floats(burst)] if self._in_blocks else [burst]
            yield from map(protobuf.write_request, items)
