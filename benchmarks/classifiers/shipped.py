"""`python -m benchmarks.classifiers.shipped`: the shipped models on units that they never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.baseline.recorded import SETS
from coilwatch.api.diagnosing import load_models
from coilwatch.baseline.recordings import BaselineFile, compare, learn
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import diagnose
from coilwatch.schema.conditions import ARC
from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault
from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.pretraining.lives import HUM_FAULTS
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.state import CONVNEXT_LABELS
from coilwatch_lab.simulator.wide.corpus import wide_corpus
from coilwatch_lab.simulator.wide.events import EVENTS, TUNING_EVENTS, during
from coilwatch_lab.simulator.wide.faults import FAULTS, Fault
from coilwatch_lab.simulator.wide.grafting import add_fault
from coilwatch_lab.simulator.wide.life import DAY_S
from coilwatch_lab.simulator.wide.operation import START_S
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import draw_sensors
from coilwatch_lab.simulator.wide.unit import FAMILIES, TUNING_FAMILY, make_wide_unit

_FIRST_UNIT = 3_000_000
_PAST_WINDOWS = 16
_HUMS = {"transformers": "transformer-hum/*.wav", "appliances": "hum-and-rain/hum_*.wav"}
_GRAFTS = 8


class VerdictCounts:
    """Each model's verdicts on recordings, by case."""

    def __init__(self, classifiers: Sequence[Classifier]) -> None:
        self.classifiers = classifiers
        self._counts: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)

    def judge(
        self, case: str, right: str, recording: Recording, baseline: BaselineFile | None
    ) -> None:
        watch = baseline.watch if baseline else None
        for verdict in diagnose(recording.windows(), self.classifiers, watch):
            self._counts[case, right, verdict.model][verdict.label] += 1

    def judge_if_found(
        self, case: str, right: str, recording: Recording, baseline: BaselineFile
    ) -> None:
        if compare(recording, baseline).fault_score >= 1:
            self.judge(case, right, recording, baseline)

    def print(self) -> None:
        click.echo(f"| Case | Is | Model | Count | Right | Wrong fault | Others |\n{'|---' * 7}|")
        for (case, right, model), counts in sorted(self._counts.items()):
            wrong = sum(n for label, n in counts.items() if is_fault(label) and label != right)
            shares = " | ".join(f"{n / counts.total():.1%}" for n in (counts[right], wrong))
            others = ", ".join(f"{n} {said}" for said, n in counts.most_common() if said != right)
            click.echo(f"| {case} | {right} | {model} | {counts.total()} | {shares} | {others} |")


def _seeds(units: int) -> Iterable[int]:
    return range(_FIRST_UNIT, _FIRST_UNIT + units)


_family = click.option("--family", type=click.Choice(list(FAMILIES)), default="multipath")


@click.group(chain=True, context_settings={"show_default": True})
@click.option("--model", type=click.Path(path_type=Path), help="Default: the shipped models.")
@click.pass_context
def main(context: click.Context, model: Path | None) -> None:
    """Count verdicts. Name one or more parts; all but `real` are simulated."""
    context.obj = VerdictCounts(load_models(model))
    context.call_on_close(context.obj.print)


@main.command()
@click.option("--units", type=click.IntRange(1), default=1_000)
@_family
@click.pass_obj
def strangers(counts: VerdictCounts, units: int, family: str) -> None:
    """Healthy units with hum and ultrasound, and no reference. Half are in some event."""
    for seed in _seeds(units):
        sensors = replace(draw_sensors(np.random.default_rng(seed)), ultrasound=True)
        for one in wide_corpus(
            [seed], [NORMAL], family=family, per_label=1, event_share=0.5, sensors=sensors
        ):
            counts.judge("no reference", UNKNOWN, one.recording, None)


@main.command()
@click.option("--units", type=click.IntRange(1), default=150)
@_family
@click.pass_obj
def wide(counts: VerdictCounts, units: int, family: str) -> None:
    """A fortnight's reference, then a window of each event and fault from any time of a year."""
    for seed in _seeds(units):
        rng, has_all = np.random.default_rng(seed), seed % 4 == 0
        sensors = replace(draw_sensors(rng), ultrasound=has_all, flux=has_all)
        unit, first_s = make_wide_unit(seed, family, sensors), START_S + rng.uniform(0, 365 * DAY_S)
        times_s = first_s + rng.uniform(0, 14 * DAY_S, _PAST_WINDOWS)
        baseline = learn(observe(unit, unit.duty.at(time_s)).recording for time_s in times_s)
        for event in TUNING_EVENTS if family == TUNING_FAMILY else EVENTS:
            operation = during(event, unit, unit.duty.at(first_s + rng.uniform(0, 365 * DAY_S)))
            case = "events trained on" if event in TUNING_EVENTS else "events left out"
            counts.judge(case, NORMAL, observe(unit, operation).recording, baseline)
        for label in FAULTS if has_all else HUM_FAULTS:
            operation = unit.duty.at(first_s + rng.uniform(0, 365 * DAY_S))
            recording = observe(unit, operation, Fault(label, rng.uniform(0.4, 1), seed)).recording
            counts.judge_if_found("faults that the baseline finds", label, recording, baseline)


@main.command()
@click.option("--units", type=click.IntRange(1), default=400)
@click.option("--least-severity", type=click.FloatRange(0.1, 1), default=1.0)
@click.pass_obj
def rig(counts: VerdictCounts, units: int, least_severity: float) -> None:
    """A window of each of the paper's five classes, on its rig. A quarter are in some event."""
    for seed in _seeds(units):
        line_hz, severities = LINE_FREQUENCIES_HZ[seed % 2], (least_severity, 1.0)
        past = corpus([seed], [NORMAL], per_label=10, event_share=0, line_hz=line_hz, seed=1)
        baseline = learn(one.recording for one in past)
        for one in corpus(
            [seed], CONVNEXT_LABELS, per_label=1, severities=severities, line_hz=line_hz
        ):
            counts.judge("the paper's rig", one.label, one.recording, baseline)


@main.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_obj
def real(counts: VerdictCounts, data: Path) -> None:
    """Real discharges, by the other groups' healthy recordings, and faults added to real hum."""
    name = "discharge-ultrasound"
    entries = read_manifest(data / name / "manifest.csv")
    recordings = [(entry, open_recording(entry.path, SETS[name])) for entry in entries]
    for group in {entry.group for entry in entries}:
        baseline = learn(r for e, r in recordings if e.label == NORMAL and e.group != group)
        for entry, recording in (pair for pair in recordings if pair[0].group == group):
            right = NORMAL if entry.label == NORMAL else ARC
            counts.judge("discharges", right, recording, baseline)
            counts.judge(
                "discharges, no reference", right.replace(NORMAL, UNKNOWN), recording, None
            )
    for path in sorted(data.glob("hum-and-rain/*.wav")):
        for line_hz in LINE_FREQUENCIES_HZ:
            recording = open_recording(path, ReadOptions((Signal(Kind.ULTRASOUND),), line_hz))
            counts.judge("rain and hum as ultrasound, no reference", UNKNOWN, recording, None)
    for what, pattern in _HUMS.items():
        for path in sorted(data.glob(pattern)):
            for kind in (Kind.SOUND, Kind.VIBRATION):
                _judge_hum(counts, f"hum of {what}", path, kind)


def _judge_hum(counts: VerdictCounts, case: str, path: Path, kind: Kind) -> None:
    """Learn the first half of a clip, whose name ends in its line frequency. Judge the rest."""
    whole = open_recording(path, ReadOptions((Signal(kind),), line_hz=float(path.stem[-4:-2])))
    track = whole.tracks[kind]
    half, second = track.length // 2, round(track.source.rate_hz)

    def part(start: int, end: int) -> Recording:
        return replace(whole, tracks={kind: Track.of(track.source, track.read(start, end))})

    baseline = learn([part(0, half)])
    seconds = [part(start, start + second) for start in range(half, track.length - second, second)]
    for recording in seconds:
        counts.judge(case, NORMAL, recording, baseline)
        counts.judge(f"{case}, no reference", UNKNOWN, recording, None)
    for seed in range(_GRAFTS):
        for label in HUM_FAULTS:
            fault = Fault(label, np.linspace(0.4, 1, _GRAFTS)[seed], track.length + seed)
            grafted = add_fault(seconds[seed % len(seconds)], fault)
            counts.judge_if_found(f"{case}, fault added and found", label, grafted, baseline)


if __name__ == "__main__":
    main()
