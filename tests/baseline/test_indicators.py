import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import describe, spectra
from coilwatch.features.condition_indicators import measure, typical
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source

RATE_HZ = {
    Kind.SOUND: 48_000.0,
    Kind.CURRENT: 1_000.0,
    Kind.FLUX: 3_200.0,
    Kind.VIBRATION: 25_600.0,
    Kind.ULTRASOUND: 96_000.0,
}


def times(kind):
    return np.arange(int(0.2 * RATE_HZ[kind])) / RATE_HZ[kind]


def measured(kind, *signals, names=None):
    channels = tuple(Channel(name) for name in names or [""] * len(signals))
    track = Track.of(Source(kind, RATE_HZ[kind], channels), np.array(signals))
    return measure(next(Recording("test", 50.0, {kind: track}).windows()))


def noise(kind, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(times(kind)))


@given(hz=st.floats(49, 51), phase=st.floats(0, 6.28), gain=st.floats(1e-3, 1e3))
def test_harmonics_are_true_amplitudes_wherever_the_grid_has_drifted(hz, phase, gain):
    angle = 2 * np.pi * hz * times(Kind.VIBRATION) + phase
    wave = np.sin(2 * angle) + 0.25 * np.sin(3 * angle) + 0.1 * np.sin(14 * angle) + 9.81

    found = measured(Kind.VIBRATION, gain * (wave + noise(Kind.VIBRATION, 1e-3)))

    assert found["vibration/1/2f"] == pytest.approx(gain, rel=0.005)
    assert found["vibration/1/14f"] == pytest.approx(0.1 * gain, rel=0.01)
    assert found["vibration/1/odd_to_even"] == pytest.approx(25 / np.hypot(1, 0.1), rel=0.01)
    assert found["vibration/1/level"] == pytest.approx(gain * np.sqrt(1.0725 / 2), rel=0.005)


@given(
    error=st.floats(-0.05, 0.05), strongest=st.sampled_from([2, 6, 8, 12]), phase=st.floats(0, 6)
)
def test_the_clock_error_is_found_from_whichever_lines_there_are(error, strongest, phase):
    angle = 2 * np.pi * 50 * (1 + error) * times(Kind.SOUND) + phase
    wave = np.sin(strongest * angle) + 0.2 * np.sin(10 * angle) + 0.05 * np.sin(28 * angle)

    found = measured(Kind.SOUND, wave + noise(Kind.SOUND, 0.02))

    assert found["sound/1/clock_error"] == pytest.approx(100 * error, abs=0.1)
    assert found["sound/1/28f"] == pytest.approx(0.05, rel=0.08)


@pytest.mark.parametrize(
    ("names", "sensors"),
    [
        (["acc_z", "acc_x", "acc_y"], {"acc_x & acc_y & acc_z"}),
        (["AccX", "AccY", "AccZ"], {"AccX & AccY & AccZ"}),
        (["", "", ""], {"1 & 2 & 3"}),
        (["A x", "A y", "B x", "B y"], {"A x & A y", "B x & B y"}),
        (["core", "frame", "A"], {"core", "frame", "A"}),
    ],
)
def test_only_the_axes_of_one_sensor_are_summed(names, sensors):
    signals = [noise(Kind.VIBRATION, 1, seed) for seed in range(len(names))]

    found = measured(Kind.VIBRATION, *signals, names=names)

    assert {describe(name).channel for name in found if name.endswith("/64f")} == sensors


def test_current_waveforms_give_the_load_its_unbalance_and_its_distortion():
    angle = 2 * np.pi * 50 * times(Kind.CURRENT)
    sizes = {0: 120, 2.094: 100, 4.189: 80}
    phases = [a * (np.sin(angle - lag) + 0.1 * np.sin(5 * angle)) for lag, a in sizes.items()]

    found = measured(Kind.CURRENT, *phases, names="ABC")

    assert found["current/A/1f"] == pytest.approx(120, rel=0.005)
    assert found["current/all/unbalance"] == pytest.approx(20, abs=0.2)
    assert found["current/all/thd"] == pytest.approx(10, abs=0.2)


@given(current=st.floats(0.1, 100), phase=st.floats(0, 6.28), hz=st.floats(49, 51))
def test_the_shape_of_the_flux_ignores_the_current(current, phase, hz):
    angle = 2 * np.pi * hz * times(Kind.FLUX) + phase
    waves = [
        current * size * (np.sin(angle - lag) + 0.05 * np.sin(5 * angle))
        for size, lag in ((1, 0), (1, np.pi / 6), (2, 0))
    ]

    found = measured(Kind.FLUX, *waves, names="abc")

    assert found["flux/all/level"] == pytest.approx(current * np.sqrt(2), rel=0.005)
    assert found["flux/c/share"] == pytest.approx(100 * np.sqrt(2), abs=0.2)
    assert found["flux/a & b/quadrature"] == pytest.approx(25, abs=0.2)
    assert found["flux/a & b/in_phase"] == pytest.approx(25 * np.sqrt(3), abs=0.2)
    assert found["flux/all/thd"] == pytest.approx(5, abs=0.1)
    assert found["flux/all/asymmetry"] == pytest.approx(-200 / 3, abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_only_bursts_that_keep_to_the_phase_make_a_pattern(seed):
    def pattern_over_chance(starts):
        ages = times(Kind.ULTRASOUND)[:, None] - starts
        bursts = np.where(ages > 0, np.exp(-np.abs(ages) / 5e-4), 0).sum(axis=1)
        found = measured(Kind.ULTRASOUND, (1 + 20 * bursts) * noise(Kind.ULTRASOUND, 0.01, seed))
        return found["ultrasound/1/pattern"] / found["ultrasound/1/pattern_chance"]

    rng = np.random.default_rng(seed)

    assert pattern_over_chance(np.arange(20) / 100 + rng.normal(0, 5e-4, 20)) > 3
    assert pattern_over_chance(rng.uniform(0, 0.2, 20)) < 2


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("channels", [1, 2, 16])
def test_every_indicator_is_finite_and_described(kind, channels):
    found = measured(kind, *(noise(kind, 1, seed) for seed in range(channels)))

    assert np.isfinite(list(found.values())).all()
    assert all(describe(name).meaning and describe(name).kind is kind for name in found)
    assert {spectrum.channel for spectrum in spectra(found)} >= {
        str(number + 1) for number in range(channels)
    }


@pytest.mark.parametrize(
    ("names", "shown"),
    [(["a/b", "<c>"], ["a/b", "<c>"]), (["x", "x"], ["1", "2"]), (["x", ""], ["1", "2"])],
)
def test_channels_keep_their_names_if_those_tell_them_apart(names, shown):
    found = measured(Kind.FLUX, noise(Kind.FLUX, 1), noise(Kind.FLUX, 1, 1), names=names)

    assert [spectrum.channel for spectrum in spectra(found)] == shown


def test_a_name_that_is_no_indicator_is_refused():
    with pytest.raises(BadInputError, match="is no indicator"):
        describe("vibration/1/colour")


def test_one_odd_window_does_not_move_the_typical_value():
    assert typical([{"a": 1.0}, {"a": 90.0, "b": 5.0}, {"a": 2.0}]) == {"a": 2.0, "b": 5.0}
