"""Alerting with a large fleet: its memory, and its pause when a replica is added."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from http import HTTPStatus
from itertools import pairwise
from pathlib import Path

import click

from benchmarks.speed.deployment import Deployment, deployed, running_kafka
from benchmarks.speed.own_names import OwnNames
from benchmarks.speed.readings import reading_of, with_thermal_models
from coilwatch.broker.partitioning import partition_of
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output
from coilwatch.signals.readings import Reading
from coilwatch_cli.bench.timed_fleet import commissioned_state
from coilwatch_cli.bench.workload import UNITS, Workload, asset_name
from tools.local_kafka import free_port

_PARTITIONS = topics.DEFAULT_PARTITIONS
_ROUNDS = 2
_PROBE_EVERY_S = 0.5
_SETTLED_S = 3
_PATIENCE_S = 400


def _send_round(publisher: Publisher, work: Workload, assets: int, own: OwnNames) -> None:
    """One window of each asset. After the first round, every baseline has been fitted."""
    windows, origin_ns = [next(bursts[0].windows()) for bursts in work.bursts], time.time_ns()

    def output(number: int) -> Output:
        window, name = windows[number % UNITS], asset_name(number)
        capture = replace(window.capture, asset=name, origin_ns=origin_ns)
        window = replace(window, capture=own.of_capture(capture))
        return Output(topics.WINDOWS, name.encode(), protobuf.write_window_record(window))

    for first in range(0, assets, 500):
        publisher.publish_all(map(output, range(first, min(first + 500, assets))))


def _send_readings(publisher: Publisher, readings: Iterable[Reading]) -> None:
    publisher.publish_all(
        Output(topics.WINDOWS, one.asset.encode(), protobuf.write_window_record(one))
        for one in readings
    )


def _unnamed_files_mb(pid: int) -> float:
    used = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # a connection that has just closed
            status = descriptor.stat()
            used += 512 * status.st_blocks * (status.st_nlink == 0)
    return used / 1e6


def _longest_pause_s(deployment: Deployment, publisher: Publisher) -> float:
    """Add a replica while readings come to each partition, and find the longest gap in the work."""
    first = deployment.services["alerting"]
    log = first.log.with_stem("added")
    added = replace(first, name="added", metrics_port=free_port(), log=log, process=None)
    deployment.services[added.name] = added
    probes = {partition_of(name, _PARTITIONS): name for name in (f"P{n}" for n in range(99))}
    keys, stored_ns = (
        {name.encode() for name in probes.values()},
        defaultdict[bytes, list[int]](list),
    )
    with TopicReader(deployment.cluster, _PARTITIONS) as reader:
        reader.skip_to_end(topics.ALERTING_STATE)
        ready_ns, deadline_s = 0, time.monotonic() + _PATIENCE_S
        while not ready_ns or min(times[-1] for times in stored_ns.values()) < ready_ns:
            _send_readings(publisher, (Reading(p, time.time_ns(), 0.5) for p in probes.values()))
            for record in reader.follow(topics.ALERTING_STATE, _PROBE_EVERY_S):
                if record.key in keys:
                    stored_ns[record.key].append(record.appended_ns)
            if len(stored_ns) == _PARTITIONS and not added.process:
                added.start()
            if not ready_ns and added.get("/readyz")[0] == HTTPStatus.OK:
                ready_ns = time.time_ns() + _SETTLED_S * 10**9
            if time.monotonic() > deadline_s:
                raise click.ClickException("the work did not resume")
    return max(b - a for times in stored_ns.values() for a, b in pairwise(times)) / 1e9


@click.command("replica")
@click.option("--assets", type=click.IntRange(UNITS), default=10_000)
@click.option("--own-sensors", is_flag=True, help="No two assets share a sensor's name.")
@click.option("--own-channels", is_flag=True, help="Nor a channel's, and so no indicator's.")
@click.option("--readings", is_flag=True, help="They send readings too, and have thermal models.")
def command(assets: int, own_sensors: bool, own_channels: bool, readings: bool) -> None:
    """Alerting's memory with a large fleet, and how long a second replica stops its work."""
    workload = Workload()
    classifiers = [Classifier(folder) for folder in find_bundles(None).values()]
    earlier = asyncio.run(with_thermal_models()) if readings else None
    stored = asyncio.run(commissioned_state(workload, classifiers, earlier))
    own = OwnNames(own_sensors or own_channels, own_channels)
    stored = own.of_state(replace(stored, windowing={}).of_fleet(assets), workload, assets)
    with (
        running_kafka() as kafka,
        deployed(kafka, stored, _PARTITIONS, only=["alerting", "gaf", "convnext"]) as deployment,
        closing(Publisher(deployment.cluster)) as publisher,
    ):
        for round_ in range(1, _ROUNDS + 1):
            before_s = deployment.cpu_s()["alerting"]
            if readings:
                _send_readings(publisher, (reading_of(n, time.time_ns()) for n in range(assets)))
            _send_round(publisher, workload, assets, own)
            deployment.wait_until_decided(round_ * assets)
            spent_ms = 1e3 * (deployment.cpu_s()["alerting"] - before_s) / assets
            click.echo(f"Round {round_}: {spent_ms:.2f} ms a window")
        now_mb, peak_mb = (deployment.resident_mb(one)["alerting"] for one in ("VmRSS", "VmHWM"))
        click.echo(
            f"One replica, {assets} assets: {now_mb:.0f} MB, and at most {peak_mb:.0f} MB. Its "
            f"temporary files take {_unnamed_files_mb(deployment.pids['alerting']):.0f} MB"
        )
        before_s = deployment.cpu_s()["alerting"]
        pause_s = _longest_pause_s(deployment, publisher)
        spent_s, peaks_mb = deployment.cpu_s(), deployment.resident_mb("VmHWM")
    click.echo(
        f"Adding a replica stopped a partition for {pause_s:.1f} s. It took "
        f"{spent_s['alerting'] - before_s:.1f} s of CPU in the first and {spent_s['added']:.1f} s "
        f"in the second, which held at most {peaks_mb['alerting']:.0f} and "
        f"{peaks_mb['added']:.0f} MB"
    )
