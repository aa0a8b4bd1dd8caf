import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.build_shipped import simulated_examples
from coilwatch_lab.diffusion.oversampling import vary_strength


def test_bursts_vary_severalfold_and_the_floor_and_the_other_sources_stay():
    (arcing,) = simulated_examples([0], ["arc"])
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
