"""`coilwatch simulate`: labelled recordings of simulated transformers, and their manifest."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import utc
from coilwatch.signals.readings import Reading
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.state import CORPUS_LABELS

_RIG = "rig"
_WIDE_RATE_HZ = 8_000.0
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
    "--family",
    type=click.Choice([_RIG, "modal", "multipath"]),
    default=_RIG,
    help="The paper's rig, or either family of the wide simulator, whose units differ in design.",
)
@click.option(
    "--labels",
    show_default="all",
    metavar="A,B,...",
    help=f"Of the rig: {', '.join(CORPUS_LABELS)}. The wide families lack the last two and "
    "overload, and add loose_core.",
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
    help="Of recordings that have a healthy event, such as fans, a harmonic load or DC bias.",
)
@click.option("--seconds", default=0.2, help="Of each recording: from one window, up to 60.")
@click.option("--line-hz", default=50.0, metavar="50|60", help="The grid's frequency.")
@click.option(
    "--accelerometers",
    type=click.Choice(ACCELEROMETERS),
    default="single",
    help="One vertical, one with three axes, or a vertical one on each phase.",
)
@click.option(
    "--flux/--no-flux", default=None, show_default="on the rig", help="Three leakage flux sensors."
)
@click.option(
    "--ultrasound/--no-ultrasound",
    default=None,
    show_default="on the rig",
    help="An ultrasonic microphone.",
)
@click.option("--microphone", is_flag=True, help="Wide: audible sound in place of vibration.")
@click.option("--current", is_flag=True, help="Wide: the three phase currents too.")
@click.option(
    "--rate",
    "rate_hz",
    type=float,
    show_default=f"{_WIDE_RATE_HZ:g}",
    metavar="HZ",
    help="Wide: of the vibration or sound, from 3200 to 48000.",
)
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
def command(
    out: Path,
    units: int,
    seed: int,
    family: str,
    labels: str | None,
    per_label: int,
    severities: str,
    event_share: float,
    seconds: float,
    line_hz: float,
    accelerometers: str,
    flux: bool | None,
    ultrasound: bool | None,
    microphone: bool,
    current: bool,
    rate_hz: float | None,
    as_json: bool,
) -> None:
    """Write labelled recordings of simulated transformers, and a manifest for `train`."""
    from tqdm import tqdm

    from coilwatch.files import Entry, write_manifest, write_recording
    from coilwatch_lab.simulator.corpus import LabelledRecording, corpus
    from coilwatch_lab.simulator.wide.corpus import WIDE_LABELS, WideRecording, wide_corpus
    from coilwatch_lab.simulator.wide.sensors import SensorSet

    known = CORPUS_LABELS if family == _RIG else WIDE_LABELS
    wanted = known if labels is None else tuple(dict.fromkeys(map(str.strip, labels.split(","))))
    seeds = range(seed * _MAX_UNITS, seed * _MAX_UNITS + units)
    draws: dict[str, Any] = {
        "per_label": per_label,
        "severities": _parse_range(severities),
        "event_share": event_share,
        "seconds": seconds,
        "line_hz": line_hz,
    }
    examples: Iterable[LabelledRecording]
    if family == _RIG:
        if microphone or current or rate_hz is not None:
            raise BadInputError(
                "the paper's rig has no --microphone, --current or --rate. Add --family modal."
            )
        layout = Layout(accelerometers, flux is not False, ultrasound is not False)
        sources, examples = layout.sources(0), corpus(seeds, wanted, layout=layout, **draws)
    else:
        hum = "microphone" if microphone else accelerometers
        rate_hz = _WIDE_RATE_HZ if rate_hz is None else rate_hz
        sensors = SensorSet(hum, rate_hz, bool(ultrasound), bool(flux), current)
        sources = tuple(sensors.sources().values())
        examples = wide_corpus(seeds, wanted, family=family, sensors=sensors, **draws)
    total = units * len(wanted) * per_label
    values_a_second = sum(source.rate_hz * len(source.channels) for source in sources)
    _make_folder(out, total * (round(4 * values_a_second * seconds) + 4 * _BLOCK_BYTES))

    entries, readings = [], {}
    for example in tqdm(examples, total=total, unit="recording", disable=None):
        folder = out / example.recording.name
        write_recording(example.recording, folder)
        entries.append(Entry(folder, example.label, example.group))
        if isinstance(example, WideRecording):
            readings[folder.name] = example.reading
    if readings:
        _write_readings(readings, out / "readings.csv")
    # Written last, so that an interrupted run cannot pass for a whole corpus.
    manifest = out / "manifest.csv"
    write_manifest(entries, manifest)

    if as_json:
        counts = Counter(entry.label for entry in entries)
        report = {"manifest": str(manifest), "recordings": total, "units": units, "labels": counts}
        click.echo(json.dumps(report))
    else:
        click.echo(f"{manifest}: recordings {total}, units {units}, labels {len(wanted)}")


def _write_readings(readings: Mapping[str, Reading], path: Path) -> None:
    numbers = "load_pu", "voltage_pu", "power_factor", "ambient_c"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "time", *numbers, "winding_c", "reverse_flow"])
        for name, reading in readings.items():
            values = *(getattr(reading, n) for n in numbers), reading.temperatures_c["winding"]
            time = utc(reading.time_ns).isoformat()
            writer.writerow([name, time, *(f"{v:.4f}" for v in values), reading.reverse_flow])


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
