"""The start, the memory and the CPU time of `coilwatch run`, beside `coilwatch bench`."""

import asyncio
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from math import inf
from pathlib import Path

import click

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.signals.captures import Burst
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch_cli.bench.timed_fleet import StoredState, commissioned_state
from coilwatch_cli.bench.timing import time_pipeline
from coilwatch_cli.bench.workload import CADENCE_S, Workload
from coilwatch_cli.box.disk_budget import size_of
from tools.local_box import LocalBox
from tools.services import metric

_STREAMS = 4
_BURST_NS = 2 * 10**8
_IDLE_S = 10
_PATIENCE_S = 120


@dataclass(frozen=True)
class LoadCost:
    windows_per_s: float
    cpu_ms: float
    written_kb: float
    """Both are for a window."""


class MeasuredBox(LocalBox):
    """It starts with the state of a fleet that has long been in service."""

    def __init__(self, folder: Path, workload: Workload, stored: StoredState, assets: int) -> None:
        super().__init__(folder)
        self._workload, self._assets, self._sent = workload, assets, 0
        self.data.mkdir()
        with closing(SqliteLog(self.data, create=True)) as log:
            log.commit(stored.of_fleet(assets).outputs(), stored.time_ns)

    def cpu_s(self) -> float:
        """Return the user and system time of all its threads."""
        fields = self._proc("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        return self._field("status", "VmHWM") * 1.024e-3

    def load(self, rounds: int, per_s: float = inf) -> LoadCost:
        """Send a burst of each asset in turn, and wait until the last is decided."""
        windows, start_s = rounds * self._assets, time.time()
        cpu_s, written = self.cpu_s(), self._field("io", "write_bytes")
        streams = (
            self._bursts(range(n, windows, _STREAMS), start_s, per_s) for n in range(_STREAMS)
        )
        with ThreadPoolExecutor(_STREAMS) as senders:
            if refusals := [
                one for of_stream in senders.map(self.push, streams) for one in of_stream
            ]:
                raise click.ClickException(f"the box refused: {refusals[0]}")
        self._sent, deadline_s = self._sent + windows, time.monotonic() + _PATIENCE_S
        while sum(metric([self], "coilwatch_sample_to_decision_seconds_count")) < self._sent:
            if time.monotonic() > deadline_s:
                raise click.ClickException(f"fewer than {self._sent} windows were judged")
            time.sleep(0.5)
        return LoadCost(
            windows / (time.time() - start_s),
            1e3 * (self.cpu_s() - cpu_s) / windows,
            (self._field("io", "write_bytes") - written) / 1e3 / windows,
        )

    def _bursts(self, turns: range, start_s: float, per_s: float) -> Iterator[Burst]:
        for turn in turns:
            time.sleep(max(0.0, start_s + turn / per_s - time.time()))
            yield self._workload.burst(turn % self._assets, time.time_ns() - _BURST_NS)

    def _proc(self, name: str) -> str:
        assert self.process
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def _field(self, file: str, name: str) -> int:
        return int(next(x for x in self._proc(file).splitlines() if x.startswith(name)).split()[1])


@click.command("cost")
@click.option("--assets", default=100, show_default=True)
def command(assets: int) -> None:
    """Start it, then send a burst of each asset every 5 s for a minute, and then flat out."""
    classifiers, workload = list(map(Classifier, find_bundles(None).values())), Workload()
    stored = asyncio.run(commissioned_state(workload, classifiers))
    with tempfile.TemporaryDirectory() as scratch:
        box, start_s = MeasuredBox(Path(scratch), workload, stored, assets), time.monotonic()
        with box:
            click.echo(f"ready in {time.monotonic() - start_s:.1f} s, of CPU {box.cpu_s():.1f} s")
            # The first round fits the stored baselines, and `bench` leaves it out too.
            box.load(1)
            paced = box.load(60 // CADENCE_S, assets / CADENCE_S)
            bench_ms = asyncio.run(time_pipeline(classifiers, assets)).total_ms
            flat_out, cpu_s = box.load(20), box.cpu_s()
            time.sleep(_IDLE_S)
            click.echo(f"idle: {(box.cpu_s() - cpu_s) / _IDLE_S:.3f} cores")
            click.echo(f"peak: {box.peak_mb():.0f} MB; on disk: {size_of(box.data) / 1e6:.0f} MB")
    click.echo(f"bench: {bench_ms:.2f} ms a window")
    for name, cost in (("paced", paced), ("flat out", flat_out)):
        click.echo(
            f"{name}: {cost.windows_per_s:.0f} windows a second, each {cost.cpu_ms:.2f} ms "
            f"({cost.cpu_ms / bench_ms:.2f} times bench) and {cost.written_kb:.0f} kB written"
        )
