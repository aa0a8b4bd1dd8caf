"""Windowing alone: beside Quix Streams, with measured rates, and the bytes of a burst."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.speed.deployment import Deployment, cpu_s_of, deployed, running_kafka
from benchmarks.speed.traffic import as_floats
from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Record
from coilwatch.signals.captures import Burst
from coilwatch.signals.windows import Window
from coilwatch_cli.bench.timed_fleet import StoredState
from coilwatch_cli.bench.workload import CADENCE_NS, Workload
from coilwatch_gateway.validation import sample_record

_HERE = Path(__file__).resolve().parent
_PYTHON = _HERE.parents[1] / ".tools" / "quix" / "bin" / "python"
_ASSETS = 100
_TURNS = 3
_PATIENCE_S = 120
_OWN_RATE_PPM = 7
"""192,001.3 Hz is that far from its nominal rate."""


class _Job:
    """A process that cuts windows, with its topics."""

    def __init__(self, cluster: Cluster, pid: int) -> None:
        self._cluster, self._pid = cluster, pid
        self.cpu_s = 0.0

    def run(self, bursts: list[Burst]) -> Record:
        """Publish the bursts, wait for their windows, and return the first asset's last."""
        with TopicReader(self._cluster, topics.DEFAULT_PARTITIONS) as reader:
            reader.skip_to_end(topics.WINDOWS)
            before_s, cut, latest = cpu_s_of(self._pid), 0, dict[bytes, Record]()
            with closing(Publisher(self._cluster)) as publisher:
                for first in range(0, len(bursts), _ASSETS):
                    publisher.publish_all(map(sample_record, bursts[first : first + _ASSETS]))
            while cut < len(bursts):
                if not (records := reader.poll([topics.WINDOWS], _PATIENCE_S)):
                    raise click.ClickException(f"only {cut} of {len(bursts)} windows came")
                cut += len(records)
                latest |= {record.key: record for record in records}
        self.cpu_s += cpu_s_of(self._pid) - before_s
        return latest[min(latest)]


@contextmanager
def _quix(deployment: Deployment, python: Path) -> Iterator[_Job]:
    cluster = replace(deployment.cluster, prefix="peer")
    create_topics(cluster, topics.DEFAULT_PARTITIONS, None)
    state = deployment.kafka.folder / "quix"
    command = [str(python), str(_HERE / "in_quix.py"), cluster.brokers, cluster.prefix, str(state)]
    variables = os.environ | {"PYTHONPATH": str(_HERE.parents[1] / "shared")}
    with subprocess.Popen(command, env=variables) as process:
        try:
            yield _Job(cluster, process.pid)
        finally:
            process.kill()


def _with_own_rate(burst: Burst, number: int) -> Burst:
    """No two assets share a rate."""
    factor = 1 - _OWN_RATE_PPM * 1e-6 * (0.5 + number / _ASSETS)
    sources = tuple(replace(one, rate_hz=one.rate_hz * factor) for one in burst.capture.sources)
    capture = replace(burst.capture, sources=sources)
    return Burst(tuple(replace(block, capture=capture) for block in burst.blocks))


def _correlations(ours: Record, theirs: Record) -> str:
    one, other = (protobuf.read_window_record(record.value) for record in (ours, theirs))
    assert isinstance(one, Window)
    assert isinstance(other, Window)
    return ", ".join(
        f"{kind} {np.corrcoef(points[0], other.signals[kind][0])[0, 1]:.3f}"
        for kind, points in one.signals.items()
    )


@click.command("windowing")
@click.option("--rounds", type=click.IntRange(1), default=20, help="Of 100 assets, in each turn.")
@click.option("--quix-python", type=click.Path(exists=True, path_type=Path), default=_PYTHON)
def command(rounds: int, quix_python: Path) -> None:
    """The CPU of the windowing service on a backlog, beside the same job on Quix Streams."""
    workload = Workload()
    origins_ns = iter(range(time.time_ns() - 86_400 * 10**9, time.time_ns(), CADENCE_NS))

    def fleet(count: int) -> list[Burst]:
        origins = [next(origins_ns) for _ in range(count)]
        return [workload.burst(n, origin_ns) for origin_ns in origins for n in range(_ASSETS)]

    with (
        running_kafka() as kafka,
        deployed(kafka, StoredState(0), topics.DEFAULT_PARTITIONS, only=["windowing"]) as site,
        _quix(site, quix_python) as peer,
    ):
        nominal, measured = (_Job(site.cluster, site.pids["windowing"]) for _ in range(2))
        first = fleet(2)
        agreement = _correlations(nominal.run(first), peer.run(first))
        nominal.cpu_s = peer.cpu_s = 0
        for _ in range(_TURNS):
            bursts = fleet(rounds)
            nominal.run(bursts)
            peer.run(bursts)
            measured.run([_with_own_rate(b, n % _ASSETS) for n, b in enumerate(fleet(rounds))])

    ours_ms, own_ms, peer_ms = (
        1e3 * job.cpu_s / (_TURNS * rounds * _ASSETS) for job in (nominal, measured, peer)
    )
    click.echo(f"The two jobs' windows correlate: {agreement}")
    click.echo(f"Coilwatch: {ours_ms:.2f} ms a window")
    click.echo(f"Quix Streams: {peer_ms:.2f} ms, {peer_ms / ours_ms:.2f} times that")
    click.echo(f"With measured rates: {own_ms:.2f} ms, {own_ms / ours_ms:.2f} times that")
    counts = len(protobuf.write_sample_record(first[0]))
    floats = sum(len(protobuf.write_sample_record(block)) for block in as_floats(first[0]))
    click.echo(f"A burst: {counts:,} bytes, against {floats:,} as floats: {counts / floats:.1%}")
