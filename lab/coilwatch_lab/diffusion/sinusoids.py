"""More windows of flux or current, by physics. A network would only blur their sinusoids."""

import numpy as np
from scipy import fft

from coilwatch.features.model_features import Floats
from coilwatch.signals.recipe import CYCLES, POINTS, shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.state import CORPUS_LABELS

_LAYOUT = Layout(ultrasound=False)
_UNITS = 2**50, 2**51
"""Beyond every seed that `coilwatch simulate` can reach, so no test unit is ever among them."""
_LOAD_SPREAD = 0.05
_SENSOR_GAIN_SPREAD = 0.014
"""The error of the paper's sensors."""
_SENSOR_PHASE_SPREAD_RAD = np.deg2rad(0.5)


def new_sinusoids(kind: Kind, template: Example, random: np.random.Generator) -> Floats:
    """Return (channels, POINTS) of the template's class."""
    if kind is not Kind.FLUX or not _geometry_known(template):
        return _retuned(template.window.signals[kind], random)
    line_hz = template.window.capture.line_hz
    (simulated,) = corpus(
        [int(random.integers(*_UNITS))],
        [template.label],
        per_label=1,
        seconds=1.01 * shortest_capture_s(line_hz),
        line_hz=line_hz,
        layout=_LAYOUT,
    )
    signals = next(simulated.recording.windows()).signals
    return signals.get(Kind.FLUX, template.window.signals[Kind.FLUX])


def _geometry_known(template: Example) -> bool:
    """The simulator knows the windings of its own family, and of no other transformer."""
    recorded, simulated = (
        [one.sensor for source in sources if source.kind is Kind.FLUX for one in source.channels]
        for sources in (template.window.capture.sources, _LAYOUT.sources(0))
    )
    return recorded == simulated and template.label in CORPUS_LABELS


def _retuned(waves: Floats, random: np.random.Generator) -> Floats:
    """The load and the starting instant move all channels together; a sensor's error moves one."""
    each = len(waves), 1
    gains = random.lognormal(0, _LOAD_SPREAD) * random.lognormal(0, _SENSOR_GAIN_SPREAD, each)
    lags_rad = random.uniform(0, 2 * np.pi) + random.normal(0, _SENSOR_PHASE_SPREAD_RAD, each)
    orders = np.arange(POINTS // 2 + 1) / CYCLES
    retuned: Floats = fft.irfft(fft.rfft(waves) * gains * np.exp(-1j * orders * lags_rad))
    return retuned.astype(np.float32)
