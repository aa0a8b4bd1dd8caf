import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.diffusion.oversampling import vary_strength
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.corpus import corpus


def test_bursts_vary_severalfold_and_the_floor_and_the_other_sources_stay():
    (one,) = corpus([0], ["arc"], per_label=1, seconds=0.202)
    arcing = Example(next(one.recording.windows()), one.label, one.group, one.recording.name)
    real = arcing.window.signals
    quiet = real[Kind.ULTRASOUND] <= np.median(real[Kind.ULTRASOUND])
    random = np.random.default_rng(0)

    varied = [vary_strength(arcing, random).window.signals for _ in range(50)]

    peaks = [one[Kind.ULTRASOUND].max() / real[Kind.ULTRASOUND].max() for one in varied]
    assert min(peaks) < 0.5
    assert max(peaks) > 2
    for one in varied:
        assert one[Kind.ULTRASOUND].dtype == np.float32
        assert np.array_equal(one[Kind.ULTRASOUND][quiet], real[Kind.ULTRASOUND][quiet])
        assert np.array_equal(one[Kind.VIBRATION], real[Kind.VIBRATION])
