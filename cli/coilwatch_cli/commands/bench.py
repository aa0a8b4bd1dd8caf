import asyncio
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

_STAGES = {
    "gateway": "checks the blocks",
    "windowing": "aligns, takes the envelope, resamples",
    "alerting": "baseline, votes, alarms and stored state",
}
_MODEL = "a model: its features and networks"
_CAPTURES = {
    "continuous": ("continuous capture", 0.16),
    "every_5_s": ("a burst every 5 s", 5),
    "every_minute": ("a burst every minute", 60),
}
"""Each with the seconds between an asset's windows, at 50 Hz."""


@click.command("bench")
@click.option(
    "--assets", type=click.IntRange(1, 10_000), default=128, help="The fleet's size. Default: 128."
)
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle, or a folder that holds several. Default: the shipped models.",
)
@click.option(
    "--papers/--no-papers",
    default=None,
    help="Time the papers' pipeline beside it. Default: if the [lab] extra is installed.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(assets: int, model: Path | None, papers: bool | None, as_json: bool) -> None:
    """Measure the CPU time for a window, and how many transformers a core can watch."""
    from coilwatch.models.bundle import find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch_cli.bench.timing import time_pipeline
    from coilwatch_cli.bench.workload import check_fit

    classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
    check_fit(classifiers)
    peer = None
    if papers or (papers is None and find_spec("torch") and find_spec("sklearn")):
        from coilwatch_lab.paper_reference import Papers

        peer = Papers().judge
    click.echo(f"Timing a minute of {assets} simulated transformers, on one thread", err=True)
    timing = asyncio.run(time_pipeline(classifiers, assets, peer))
    total_ms, papers_ms = timing.total_ms, timing.peer_ms
    result = {
        "cpu_ms_per_window": round(total_ms, 3),
        "stages_ms": {stage: round(ms, 3) for stage, ms in timing.stages_ms.items()},
        "assets": assets,
        "windows": timing.windows,
        "models": {one.name: one.version for one in classifiers},
        "transformers_per_core": {
            name: int(every_s * 1e3 / total_ms) for name, (_, every_s) in _CAPTURES.items()
        },
        "papers_cpu_ms_per_window": papers_ms and round(papers_ms, 2),
        "times_as_fast": papers_ms and round(papers_ms / total_ms, 1),
    }
    click.echo(json.dumps(result) if as_json else "\n".join(_describe(result)))


def _describe(result: dict[str, Any]) -> list[str]:
    lines = [f"CPU time for a window of flux, vibration and ultrasound, over {result['windows']}:"]
    lines += [
        f"  {s:<10} {ms:6.2f} ms  {_STAGES.get(s, _MODEL)}" for s, ms in result["stages_ms"].items()
    ]
    lines.append(f"  {'total':<10} {result['cpu_ms_per_window']:6.2f} ms")
    if papers_ms := result["papers_cpu_ms_per_window"]:
        ratio = f"{result['times_as_fast']} times as much"
        lines.append(f"  {'papers':<10} {papers_ms:6.2f} ms  both as written: {ratio}")
    lines.append("Transformers that would fill one core:")
    capacities = result["transformers_per_core"].items()
    lines += [f"  {count:>8,}  with {_CAPTURES[name][0]}" for name, count in capacities]
    lines.append("Kafka and gRPC cost more on top. docs/performance.md sizes a deployment.")
    return lines
