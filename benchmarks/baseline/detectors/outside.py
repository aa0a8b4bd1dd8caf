"""Detectors that run in environments of their own: an earlier release, and pyod."""

import pickle
import subprocess
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.baseline.detectors.ours import WITH_READINGS
from benchmarks.baseline.trials import Scores, SensorBurst, UnitTrial, lasting
from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Kind

RELEASE = "Release"
_KIND_IN_RELEASE = {
    Kind.FLUX: "flux",
    Kind.VIBRATION: "vibration",
    Kind.ULTRASOUND: "ultrasound",
    Kind.SOUND: "vibration",
}


@dataclass(frozen=True)
class Outsider:
    """A script that answers each pickle on its input with one on its output, until input ends."""

    python: Path
    script: str

    @cached_property
    def _process(self) -> subprocess.Popen[bytes]:
        command = [str(self.python), "-I", str(Path(__file__).with_name(self.script))]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, question: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        pickle.dump(question, self._process.stdin)
        self._process.stdin.flush()
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            raise BadInputError(f"{self.script} failed in {self.python}; see above") from None

    def close(self) -> None:
        if "_process" in vars(self):
            self._process.communicate()


@dataclass(frozen=True)
class Release:
    """The baseline of version 0.1.0. It takes sound as vibration, and has no use for current."""

    outsider: Outsider

    @property
    def key(self) -> str:
        return f"release {self.outsider.python}"

    def score(self, trial: UnitTrial) -> Scores:
        cases = [_plain(bursts) for bursts in trial.cases.values()]
        answers = self.outsider.ask((trial.past[0].recording.line_hz, _plain(trial.past), cases))
        return {
            name: dict(zip(trial.cases, map(lasting, scores), strict=True))
            for name, scores in zip((RELEASE, RELEASE + WITH_READINGS), answers, strict=False)
        }


def _plain(bursts: Sequence[SensorBurst]) -> list[object]:
    """Return the bursts in built-in types and arrays, which both versions can read."""
    plain: list[object] = []
    for burst in bursts:
        tracks = {
            _KIND_IN_RELEASE[kind]: (
                track.source.rate_hz,
                list(map(astuple, track.source.channels)),
                track.read(0, track.length),
            )
            for kind, track in burst.recording.tracks.items()
            if kind in _KIND_IN_RELEASE
        }
        r = burst.reading
        plain.append(
            (tracks, r and (r.time_ns, r.load_pu, r.voltage_pu, r.temperatures_c["winding"]))
        )
    return plain
