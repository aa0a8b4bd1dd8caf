"""The CPU time and memory of each command that works on files, and of the Python API."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click
import numpy as np

import coilwatch

_FAMILY = ("--family", "modal", "--seed", "77", "--flux", "--ultrasound")
"""No speed-up was tuned on it."""
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1e3:.0f} MB")
sys.exit(status)
"""
"""A small process in between, since a child's peak memory starts from its parent's."""


def timed(*arguments: object, folder: Path) -> str:
    """Run a `coilwatch` command, and return its CPU seconds and peak memory as a table's cell."""
    command = [sys.executable, "-m", "coilwatch_cli", *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise click.ClickException(f"{arguments[0]} failed: {done.stderr[-500:]}")
    return done.stdout.strip()


def write_log(path: Path, days: int) -> Path:
    """A SCADA export with a row every 10 minutes, which ends now."""
    rows, random = days * 144, np.random.default_rng(days)
    start = datetime.now(UTC) - timedelta(days=days)
    load = 0.6 + 0.25 * np.sin(np.arange(rows) * 2 * np.pi / 144) + random.normal(0, 0.02, rows)
    windings = 20 + 90 * load[:, None] ** 2 + random.normal(0, 0.3, (rows, 3))
    lines = [
        f"{start + timedelta(minutes=10 * n):%Y-%m-%d %H:%M},{a:.1f},{b:.1f},{c:.1f},20,{pu:.3f}"
        for n, ((a, b, c), pu) in enumerate(zip(windings, load, strict=True))
    ]
    path.write_text("\n".join(["time,W1,W2,W3,air,load", *lines]))
    return path


LOG_FLAGS = ("--reading=temperature=W1,W2,W3", "--reading=ambient=air", "--reading=load=load")


def _rows(folder: Path, lab: bool) -> Iterator[tuple[str, str, str, str]]:
    run = partial(timed, folder=folder)

    def simulate(out: str, units: int, each: int, seconds: float, labels: str = "normal") -> str:
        sizes = "--units", units, "--per-label", each, "--seconds", seconds, "--labels", labels
        return run("simulate", "--out", out, *_FAMILY, "--event-share", 0, *sizes)

    def recordings(corpus: str) -> list[Path]:
        return sorted(one for one in (folder / corpus).iterdir() if one.is_dir())

    yield "`--help`", "", run("--help"), ""
    sizes = "12 bursts; 60 s"
    yield "`simulate`", sizes, simulate("past", 1, 12, 0.2), simulate("long", 1, 1, 60)
    past, (long,) = recordings("past"), recordings("long")
    yield "`learn`", sizes, run("learn", *past, "--out", "b.json"), run("learn", long, "--out", "c")
    for name, flags in {
        "inspect": (),
        "cut": (),
        "diagnose": (),
        "diagnose --baseline": ("b.json",),
        "diagnose --report": ("report.html",),
    }.items():
        small, large = (run(*name.split(), *flags, one) for one in (past[0], long))
        yield f"`{name}`", "0.2 s; 60 s", small, large
    simulate("fleet", 100, 1, 0.2)
    fleet = recordings("fleet")
    yield "`survey`", "4 units; 100", run("survey", *fleet[:4]), run("survey", *fleet)
    logs = (write_log(folder / f"{days}.csv", days) for days in (30, 365))
    small, large = (run("backtest", log, "--asset", "T1", *LOG_FLAGS) for log in logs)
    yield "`backtest`", "30 days of 10-minute rows; a year", small, large
    yield from _python_rows(past, long)
    if lab:
        simulate("labelled", 8, 3, 0.2, "normal,arc,loose_bolts")
        manifest = "labelled/manifest.csv"
        for arch in ("gaf", "convnext"):
            cost = run("train", manifest, "--arch", arch, "--out", f"models/{arch}")
            yield f"`train --arch {arch}`", "72 bursts", cost, ""
        yield "`evaluate`", "72 bursts", run("evaluate", manifest, "--model", "models"), ""


def _python_rows(past: list[Path], long: Path) -> Iterator[tuple[str, str, str, str]]:
    """Each is timed on its second call, as in a notebook."""

    def cost(call: Callable[[], object]) -> str:
        call()
        start_s = time.process_time()
        call()
        return f"{1e3 * (time.process_time() - start_s):.0f} ms"

    baseline = coilwatch.learn(past)
    calls: dict[str, Callable[[Path], object]] = {
        "read": coilwatch.read,
        "indicators": coilwatch.indicators,
        "diagnose": partial(coilwatch.diagnose, baseline=baseline),
    }
    for name, call in calls.items():
        small, large = (cost(partial(call, one)) for one in (past[0], long))
        yield f"`coilwatch.{name}`", "0.2 s; 60 s", small, large
    small, large = (cost(partial(coilwatch.learn, some)) for some in (past, [long]))
    yield "`coilwatch.learn`", "12 bursts; 60 s", small, large


@click.command("commands")
@click.option("--lab", is_flag=True, help="Also train and evaluate, which takes minutes.")
def command(lab: bool) -> None:
    """Each command on files, and each function of the Python API, on a small and a large input."""
    click.echo("| Call | Inputs | Small | Large |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in _rows(Path(scratch), lab):
            click.echo(f"| {' | '.join(row)} |")
