"""A new kind of sensor takes one module, and its value in `Kind`."""

import shutil
import subprocess
import sys
from pathlib import Path

import coilwatch

MODULE = """
import numpy as np

from coilwatch.baseline.model import PastComparison, Deviation
from coilwatch.features.measurement import Measured, columns_of, each_alone
from coilwatch.features.model_features import spectrum_features
from coilwatch.kinds.definition import KindDefinition, QuantityDefinition, FaultSign


def measure(batch):
    valid = batch.channels()
    return Measured([columns_of(each_alone(valid), swing=np.ptp(batch.signals[:, valid], axis=2))])


class Model:
    def __init__(self, past):
        (self.name,), self.usual = past.names, past.rows().mean()

    def compare(self, indicators, point):
        size = (indicators[self.name] / self.usual - 1) / 0.1
        return PastComparison([self.usual], [Deviation(self.name, size, size)])


DEFINITION = KindDefinition(
    unit="µε",
    unit_factors={"ue": 1.0},
    evident_units=frozenset(),
    least_rate_hz=400.0,
    peaks_per_cycle=2,
    model_features=spectrum_features,
    measure=measure,
    quantities={"swing": QuantityDefinition("peak to peak")},
    model=Model,
    faults={"loose_winding": FaultSign("its swing")},
    causes=lambda *_: ["loose_winding"],
)
"""
USE = """
import numpy as np
from coilwatch.baseline.recordings import BaselineFile, compare, learn
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source

def strain(size):
    wave = size * np.sin(2 * np.pi * 100 * np.arange(1_000) / 1_000)
    track = Track.of(Source(Kind.STRAIN, 1_000, (Channel("tie rod"),)), wave[None])
    return Recording("strain", 50.0, {Kind.STRAIN: track})

baseline = BaselineFile.from_bytes(learn([strain(1)]).to_bytes())
healthy, loose = compare(strain(1.1), baseline), compare(strain(2), baseline)
print(healthy.label, "loose_winding" in healthy.unseen, *loose.causes, loose.departures[0].unit)
"""


def test_a_toy_kind_is_measured_learnt_and_judged(tmp_path):
    package = tmp_path / "coilwatch"
    shutil.copytree(
        Path(coilwatch.__file__).parent, package, ignore=shutil.ignore_patterns("*.onnx")
    )
    (package / "kinds/strain.py").write_text(MODULE)
    sources, last = package / "signals/sources.py", '    CURRENT = "current"\n'
    sources.write_text(sources.read_text().replace(last, f'{last}    STRAIN = "strain"\n'))

    done = subprocess.run(
        [sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True, check=False
    )

    assert done.stdout.split() == ["normal", "False", "loose_winding", "µε"], done.stderr
