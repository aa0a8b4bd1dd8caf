"""Baselines learnt from real healthy recordings, with one group left out at a time."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from coilwatch.baseline.assessment import ABNORMAL_CHANGE
from coilwatch.baseline.recordings import compare, learn
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.sources import Kind

SETS = {
    "discharge-ultrasound": ReadOptions((Signal(Kind.ULTRASOUND),), line_hz=60.0),
    "interturn-current": ReadOptions((Signal(Kind.FLUX),), line_hz=60.0, rate_hz=1000.0),
}


@dataclass(frozen=True)
class Judged:
    file: str
    healthy: bool
    group: str
    flagged: bool
    score: float


def leave_groups_out(data: Path, name: str) -> list[Judged]:
    entries = read_manifest(data / name / "manifest.csv")
    recordings = {entry.path: open_recording(entry.path, SETS[name]) for entry in entries}
    judged = []
    for group in sorted({entry.group for entry in entries}):
        past = (e for e in entries if e.label == NORMAL and e.group != group)
        baseline = learn(recordings[entry.path] for entry in past)
        for entry in entries:
            if entry.group == group:
                found = compare(recordings[entry.path], baseline)
                flagged = found.label == ABNORMAL_CHANGE
                healthy = entry.label == NORMAL
                judged.append(Judged(entry.path.name, healthy, group, flagged, found.score))
    return judged


def report(data: Path) -> list[str]:
    lines = [
        "| Set | Faulty flagged | Healthy flagged | Wrong, with its score |",
        "|---|---|---|---|",
    ]
    for name in SETS:
        judged = leave_groups_out(data, name)
        total = Counter(one.healthy for one in judged)
        flagged = Counter(one.healthy for one in judged if one.flagged)
        wrong = ", ".join(f"{j.file} {j.score:.2f}" for j in judged if j.flagged == j.healthy)
        counts = (f"{flagged[healthy]} of {total[healthy]}" for healthy in (False, True))
        lines.append(f"| {name} | {' | '.join(counts)} | {wrong} |")
    return lines
