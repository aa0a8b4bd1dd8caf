"""More windows of flux or current, by physics. A network would only blur their sinusoids."""

import numpy as np

from coilwatch.features.model_features import Floats
from coilwatch.signals.recipe import POINTS, shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_lab.augmentation import with_sensor_errors
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.state import CORPUS_LABELS

_LAYOUT = Layout(ultrasound=False)
_UNITS = 2**50, 2**51
"""Beyond every seed that `coilwatch simulate` can reach, so no test unit is ever among them."""
_LOAD_SPREAD = 0.05


def new_sinusoids(kind: Kind, original: Example, random: np.random.Generator) -> Floats:
    """Return (channels, POINTS) of the original's class."""
    if kind is not Kind.FLUX or not _geometry_known(original):
        return _retuned(original.window.signals[kind], random)
    line_hz = original.window.capture.line_hz
    (simulated,) = corpus(
        [int(random.integers(*_UNITS))],
        [original.label],
        per_label=1,
        seconds=1.01 * shortest_capture_s(line_hz),
        line_hz=line_hz,
        layout=_LAYOUT,
    )
    signals = next(simulated.recording.windows()).signals
    return signals.get(Kind.FLUX, original.window.signals[Kind.FLUX])


def _geometry_known(original: Example) -> bool:
    """The simulator knows the windings of its own family, and of no other transformer."""
    recorded, simulated = (
        [one.sensor for source in sources if source.kind is Kind.FLUX for one in source.channels]
        for sources in (original.window.capture.sources, _LAYOUT.sources(0))
    )
    return recorded == simulated and original.label in CORPUS_LABELS


def _retuned(waves: Floats, random: np.random.Generator) -> Floats:
    """The load and the starting instant move all channels together; a sensor's error moves one."""
    shifted = np.roll(waves, random.integers(POINTS), axis=1)
    return with_sensor_errors(shifted * random.lognormal(0, _LOAD_SPREAD), random)
