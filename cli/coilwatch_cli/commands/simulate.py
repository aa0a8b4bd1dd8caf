"""`coilwatch simulate`: labelled recordings of simulated transformers, and their manifest."""

import json
import shutil
from collections import Counter
from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.state import CORPUS_LABELS

_MAX_UNITS = 100_000
"""Each seed has this many units of its own, so a corpus from another seed is a fair test."""
_BLOCK_BYTES = 4096
"""What a file system gives even the smallest file or folder."""


@click.command(context_settings={"show_default": True})
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A new or empty folder.",
)
@click.option(
    "--units", type=click.IntRange(1, _MAX_UNITS), default=8, help="Transformers, a group each."
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="Picks the units. No two seeds share one.",
)
@click.option(
    "--labels",
    default=",".join(CORPUS_LABELS),
    show_default="all",
    metavar="A,B,...",
    help=f"Any of {', '.join(CORPUS_LABELS)}.",
)
@click.option(
    "--per-label", type=click.IntRange(1), default=3, help="Recordings of a label on each unit."
)
@click.option(
    "--severity",
    "severities",
    default="0.4,1",
    metavar="S|LOW,HIGH",
    help="Of the faults: one value or a range, above 0 and up to 1.",
)
@click.option(
    "--event-share",
    default=0.25,
    help="Of recordings that have a tap change, fans, rain, a harmonic load or DC bias.",
)
@click.option("--seconds", default=0.2, help="Of each recording: from one window, up to 60.")
@click.option("--line-hz", default=50.0, metavar="50|60", help="The grid's frequency.")
@click.option(
    "--accelerometers",
    type=click.Choice(ACCELEROMETERS),
    default="single",
    help="One vertical, one with three axes, or a vertical one on each phase.",
)
@click.option("--flux/--no-flux", default=True, help="Three leakage flux sensors.")
@click.option("--ultrasound/--no-ultrasound", default=True, help="An ultrasonic microphone.")
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
def command(
    out: Path,
    units: int,
    seed: int,
    labels: str,
    per_label: int,
    severities: str,
    event_share: float,
    seconds: float,
    line_hz: float,
    accelerometers: str,
    flux: bool,
    ultrasound: bool,
    as_json: bool,
) -> None:
    """Write labelled recordings of simulated transformers, and a manifest for `train`."""
    from tqdm import tqdm

    from coilwatch.files import Entry, write_manifest, write_recording
    from coilwatch_lab.simulator.corpus import corpus

    layout = Layout(accelerometers, flux, ultrasound)
    wanted = list(dict.fromkeys(label.strip() for label in labels.split(",")))
    examples = corpus(
        range(seed * _MAX_UNITS, seed * _MAX_UNITS + units),
        wanted,
        per_label=per_label,
        severities=_parse_range(severities),
        event_share=event_share,
        seconds=seconds,
        line_hz=line_hz,
        layout=layout,
    )
    total = units * len(wanted) * per_label
    values_a_second = sum(source.rate_hz * len(source.channels) for source in layout.sources(0))
    _make_folder(out, total * (round(4 * values_a_second * seconds) + 4 * _BLOCK_BYTES))

    entries = []
    for example in tqdm(examples, total=total, unit="recording", disable=None):
        folder = out / example.recording.name
        write_recording(example.recording, folder)
        entries.append(Entry(folder, example.label, example.group))
    # Written last, so that an interrupted run cannot pass for a whole corpus.
    manifest = out / "manifest.csv"
    write_manifest(entries, manifest)

    if as_json:
        counts = Counter(entry.label for entry in entries)
        report = {"manifest": str(manifest), "recordings": total, "units": units, "labels": counts}
        click.echo(json.dumps(report))
    else:
        click.echo(f"{manifest}: recordings {total}, units {units}, labels {len(wanted)}")


def _parse_range(text: str) -> tuple[float, float]:
    low, comma, high = text.partition(",")
    try:
        return float(low), float(high if comma else low)
    except ValueError:
        raise BadInputError(
            f"--severity {text!r} is no number or range. Write it as 0.5 or 0.4,1."
        ) from None


def _make_folder(out: Path, size: int) -> None:
    """Make the folder, unless that would touch a user's files or fill the disk."""
    try:
        if out.exists() and any(out.iterdir()):
            raise BadInputError(f"{out} is not empty. Choose a new folder, or empty this one.")
        existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        if size > (free := shutil.disk_usage(existing).free):
            raise BadInputError(
                f"{out} would take {size // 10**6:,} MB, and {free // 10**6:,} MB are free. "
                "Lower --units, --per-label or --seconds."
            )
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(
            f"{out} cannot be written: {error.strerror}. Choose another folder."
        ) from error
