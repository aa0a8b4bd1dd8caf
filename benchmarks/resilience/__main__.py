"""python -m benchmarks.resilience faults|kafka|soak|burst. Each exits with 1 if its check fails."""

import os
import shutil
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from random import Random
from statistics import median

import click

from benchmarks.resilience import load
from benchmarks.resilience.faults import EVERY_FAULT
from benchmarks.resilience.kafka_faults import KAFKA_FAULTS
from benchmarks.resilience.rounds import PATIENT, SETTINGS, Round, run_round, run_undisturbed
from benchmarks.resilience.site import Site
from tools.local_kafka import LocalCluster

_FAULTS_A_ROUND = len(EVERY_FAULT) // 2
_FLAT = 0.02
"""The most that a service's memory may grow, as a share, once it has settled."""

_out = click.option(
    "--out", type=click.Path(path_type=Path), default=Path("runs/resilience"), show_default=True
)


@click.group()
def main() -> None:
    # The brokers and services are in process groups of their own, and must be stopped by us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@main.command()
@click.option("--count", type=click.IntRange(1), default=100, show_default=True, help="At least.")
@_out
def faults(count: int, out: Path) -> None:
    """Inject faults, in rounds. Run it again to go on after the last round that ended."""
    paths = [out / f"round-{seed}.json" for seed in range(ceil(count / _FAULTS_A_ROUND))]
    start_ns, calm = time.time_ns() - 86_400 * 10**9, None
    for seed, path in enumerate(paths):
        if path.exists():
            continue
        deck = Random(seed // 2).sample(EVERY_FAULT, len(EVERY_FAULT))
        folder = out / f"round-{seed}"
        with _brokers(folder) as kafka:
            calm = calm or run_undisturbed(kafka, folder / "calm", start_ns, _FAULTS_A_ROUND)
            with Site(kafka, folder / "disturbed", 2, PATIENT) as site:
                done = run_round(site, start_ns, calm, deck[seed % 2 :: 2], seed, _say)
        path.with_suffix(".part").write_text(done.model_dump_json(indent=1))
        path.with_suffix(".part").replace(path)
        _say(f"round {seed}: {len(done.problems)} problems")
    rounds = [Round.model_validate_json(path.read_text()) for path in paths]
    _report(rounds)
    sys.exit(any(done.problems for done in rounds))


@main.command("kafka")
@click.argument("names", nargs=-1)
@click.option("--replicas", type=click.IntRange(1, 3), default=1, show_default=True)
@click.option("--seed", default=0, show_default=True)
@_out
def kafka_faults(names: tuple[str, ...], replicas: int, seed: int, out: Path) -> None:
    """Break a cluster of three brokers, at the default lateness. NAMES choose among the faults."""
    deck = [fault for fault in KAFKA_FAULTS if not names or str(fault).startswith(names)]
    start_ns, folder = time.time_ns() - 86_400 * 10**9, out / "kafka"
    with _brokers(folder, 3) as kafka:
        calm = run_undisturbed(kafka, folder / "calm", start_ns, len(deck))
        with Site(kafka, folder / "disturbed", replicas, SETTINGS) as site:
            done = run_round(site, start_ns, calm, deck, seed, _say)
    _report([done])
    sys.exit(bool(done.problems))


@main.command()
@click.option("--minutes", type=click.FloatRange(0.5), default=30, show_default=True)
@_out
def soak(minutes: float, out: Path) -> None:
    """Watch each service's memory under a light, steady load."""
    settings = {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": "48"}
    with _brokers(out / "soak") as kafka, Site(kafka, out / "soak" / "site", 2, settings) as site:
        done = load.soak(site, minutes * 60)
    click.echo(f"{done.sent} windows sent, {done.heard} heard, {done.not_judged} not judged")
    click.echo(f"{len(site.exits)} exits\n{'MB':12} {'settled':>8} {'last':>8} {'an hour':>8}")
    for name, mb in done.memory.items():
        click.echo(f"{name:12} {mb.settled:8.1f} {mb.last:8.1f} {mb.per_hour:+8.1f}")
    is_flat = all(mb.last <= (1 + _FLAT) * mb.settled for mb in done.memory.values())
    sys.exit(not is_flat or done.heard != done.sent or bool(done.not_judged or site.exits))


@main.command()
@click.option("--seconds", type=click.FloatRange(0.1), default=3, show_default=True)
@click.option("--times", type=click.FloatRange(1), default=13, show_default=True)
@_out
def burst(seconds: float, times: float, out: Path) -> None:
    """Offer many times the capacity, and follow the backlog until it is gone."""
    with _brokers(out / "burst") as kafka, Site(kafka, out / "burst" / "site", 2, {}) as site:
        done = load.overload(site, 6000, seconds, times)
    click.echo(
        f"Windows a second: {done.gauged_per_s:.0f} of capacity, {done.offered_per_s:.0f} offered "
        f"({done.offered_per_s / done.gauged_per_s:.1f} times), {done.drained_per_s:.0f} drained\n"
        f"The backlog was gone {done.drained_s:.0f} s after the burst began\n"
        f"{done.sent} windows sent, {done.heard} heard, {done.not_judged} not judged, "
        f"{done.spoilt} spoilt, {len(site.exits)} exits\n{'MB':12} {'before':>8} {'peak':>8}"
    )
    for name, peak_mb in done.peak_mb.items():
        click.echo(f"{name:12} {done.before_mb[name]:8.1f} {peak_mb:8.1f}")
    sys.exit(done.heard != done.sent or bool(done.not_judged or done.spoilt or site.exits))


@contextmanager
def _brokers(folder: Path, size: int = 1) -> Iterator[LocalCluster]:
    """Start afresh in a folder. The logs stay there; the records take too much room."""
    shutil.rmtree(folder, ignore_errors=True)
    kafka = LocalCluster(folder, size)
    try:
        kafka.start()
        yield kafka
    finally:
        kafka.kill()
        for broker in kafka.brokers:
            shutil.rmtree(broker.folder / "data", ignore_errors=True)


def _say(news: str) -> None:
    click.echo(f"{time.strftime('%H:%M:%S')} load {os.getloadavg()[0]:4.1f}  {news}", err=True)


def _report(rounds: list[Round]) -> None:
    injected = defaultdict(list)
    for one in (one for done in rounds for one in done.faults):
        injected[one.fault].append(one.recovered_s)
    click.echo(f"{'fault':28} times  seconds to recover: median, longest")
    for fault, times_s in sorted(injected.items()):
        timed = [seconds for seconds in times_s if seconds is not None]
        recovery = f"{median(timed):6.1f} {max(timed):6.1f}" if timed else ""
        click.echo(f"{fault:28} {len(times_s):5}  {recovery}")
    click.echo(f"{sum(map(len, injected.values())):7} faults")
    for what, count in sum((Counter(done.counts) for done in rounds), Counter[str]()).items():
        click.echo(f"{count:7} {what}")
    for done in rounds:
        for words in done.exits:
            click.echo(f"round {done.seed}, restarted {words}")
        for problem in done.problems:
            click.echo(f"round {done.seed}, PROBLEM {problem}")
    click.echo(f"{sum(len(done.problems) for done in rounds):7} problems")


if __name__ == "__main__":
    main()
