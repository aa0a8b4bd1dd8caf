"""Trials on recordings that neither simulator made, through `learn` and `diagnose`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import fft

from benchmarks.baseline.tables import ResultTable, count_flagged
from benchmarks.baseline.trials import Bench, Scores, SensorBurst, UnitTrial
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.wide.disturbances import Sampling
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.grafting import add_fault, find_line_hz, scale_lines
from coilwatch_lab.simulator.wide.operation import ORDERS

SETS = {
    "discharge-ultrasound": ReadOptions((Signal(Kind.ULTRASOUND),), line_hz=60.0),
    "interturn-current": ReadOptions((Signal(Kind.FLUX),), line_hz=60.0, rate_hz=1000.0),
}
_HUMS = {"Transformers": "transformer-hum/*.wav", "Appliances": "hum-and-rain/hum_*.wav"}
_GRAFTS = ("loose_winding", "loose_bolts", "loose_core", "short_middle")
_LEARNT_SHARE = 0.6


def folder_trial(folder: Path) -> UnitTrial:
    options = ReadOptions((Signal(Kind.VIBRATION),), line_hz=50.0, unit="g")

    def bursts(pattern: str) -> dict[str, SensorBurst]:
        return {
            p.stem: SensorBurst(open_recording(p, options)) for p in sorted(folder.glob(pattern))
        }

    cases = bursts("healthy_*") | bursts("changed_*")
    return UnitTrial(list(bursts("past_*").values()), {name: [one] for name, one in cases.items()})


def hum_trial(path: Path, kind: Kind) -> UnitTrial:
    """Learn from the start of a clip, whose name ends in its line frequency. Change the rest."""
    line_hz = float(path.stem[-4:-2])
    whole = open_recording(path, ReadOptions((Signal(kind),), line_hz=line_hz))
    track = whole.tracks[kind]
    split = int(_LEARNT_SHARE * track.length)

    def holding(samples: np.ndarray) -> Recording:
        return replace(whole, tracks={kind: Track.of(track.source, samples)})

    samples = track.read(split, track.length).astype(float)
    rest = holding(samples)
    sampling = Sampling(track.source.rate_hz, samples.shape[1], find_line_hz(rest), 0.0)
    place = sampling.bins_hz / sampling.line_hz
    on_line = np.abs(place - np.rint(place)) < 0.1
    power = (np.abs(fft.rfft(samples)) ** 2).sum(axis=0) * on_line
    strongest = 1 + np.argsort(-np.bincount(np.rint(place).astype(int), power)[1 : ORDERS.size])[:4]
    cases = {"unchanged": rest}
    for order in strongest.tolist():
        gains = np.where(order == ORDERS, 3.0, 1.0)
        cases[f"tripled {order}f"] = holding(scale_lines(samples, sampling, gains))
    for label in _GRAFTS:
        cases[f"added {label}"] = add_fault(rest, Fault(label, 1.0, seed=track.length))
    past = [SensorBurst(holding(track.read(0, split)))]
    return UnitTrial(past, {name: [SensorBurst(recording)] for name, recording in cases.items()})


def group_trial(data: Path, name: str, group: str) -> UnitTrial:
    """Judge one group by the healthy recordings of all the others."""
    past, cases = [], {}
    for entry in read_manifest(data / name / "manifest.csv"):
        health = "healthy" if entry.label == NORMAL else "faulty"
        if entry.group == group:
            cases[f"{health} {entry.path.name}"] = [
                SensorBurst(open_recording(entry.path, SETS[name]))
            ]
        elif entry.label == NORMAL:
            past.append(SensorBurst(open_recording(entry.path, SETS[name])))
    return UnitTrial(past, cases)


def report_folder(bench: Bench, folder: Path) -> Iterator[ResultTable]:
    scores = bench.score(folder_trial, folder)
    cases = next(iter(scores.values()))
    rows = {case: {name: f"{by[case]:.2f}" for name, by in scores.items()} for case in cases}
    yield ResultTable("Score, flagged from 1", rows)


def report_hum(bench: Bench, data: Path) -> Iterator[ResultTable]:
    rows = {}
    for what, pattern in _HUMS.items():
        for kind in (Kind.SOUND, Kind.VIBRATION):
            trials = [bench.score(hum_trial, path, kind) for path in sorted(data.glob(pattern))]
            for case in ("unchanged", "tripled", "added"):
                rows[f"{what} as {kind}: {case}"] = count_flagged(trials, case)
    yield ResultTable("Real hum, flagged", rows)


def score_set(bench: Bench, data: Path, name: str) -> list[Scores]:
    groups = sorted({entry.group for entry in read_manifest(data / name / "manifest.csv")})
    return [bench.score(group_trial, data, name, group) for group in groups]


def report_sets(bench: Bench, data: Path) -> Iterator[ResultTable]:
    rows: dict[str, dict[str, str]] = {}
    for name in SETS:
        trials = score_set(bench, data, name)
        rows |= {f"{name}: {case}": count_flagged(trials, case) for case in ("faulty", "healthy")}
    yield ResultTable("Flagged", rows)
