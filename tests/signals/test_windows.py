import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.signals.quality import Defect
from coilwatch.signals.recipe import CYCLES, POINTS, window_offset_s
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.resampling import transform_for
from coilwatch.signals.sources import Channel, Kind, Source


def recording(wave, kind=Kind.VIBRATION, rate=25_600, line_hz=50, seconds=0.6, unit="", **source):
    times = np.arange(int(seconds * rate)) / rate - source.get("lead_ns", 0) / 1e9
    source = Source(kind, rate, (Channel(unit=unit),), **source)
    return Recording("test", line_hz, {kind: Track.of(source, wave(times)[None])})


def tone(hz):
    return lambda times: np.sin(2 * np.pi * hz * times + 0.4)


def times_of(window):
    line_hz = window.capture.line_hz
    return window_offset_s(window.index, line_hz) + np.arange(POINTS) * CYCLES / line_hz / POINTS


def only_signal(window):
    (signal,) = window.signals.values()
    return signal[0]


@given(
    rate=st.sampled_from([1000, 1600, 12_000, 25_600, 44_100, 65_535.95, 192_001.3])
    | st.floats(1e3, 1e5),
    line_hz=st.sampled_from([50, 60]),
    share_of_band=st.floats(0.01, 0.75),
    lead_ns=st.integers(0, 30_000_000),
)
def test_a_tone_keeps_its_amplitude_and_phase_to_the_edges(rate, line_hz, share_of_band, lead_ns):
    wave = tone(share_of_band * min(rate / 2, POINTS * line_hz / CYCLES / 2))

    windows = list(recording(wave, rate=rate, line_hz=line_hz, lead_ns=lead_ns).windows())

    assert len(windows) >= 3
    for window in windows:
        np.testing.assert_allclose(only_signal(window), wave(times_of(window)), atol=0.01)


@given(
    rate=st.sampled_from([20_000, 25_600, 48_000, 192_000]),
    line_hz=st.sampled_from([50, 60]),
    share=st.just(0.001) | st.floats(0.001, 0.99),
)
def test_a_tone_above_the_new_nyquist_frequency_is_60_db_down(rate, line_hz, share):
    nyquist = POINTS * line_hz / CYCLES / 2
    wave = tone(nyquist + share * (rate / 2 - nyquist))

    for window in recording(wave, rate=rate, line_hz=line_hz).windows():
        assert np.abs(only_signal(window)).max() < 1e-3


@pytest.mark.parametrize("parts_per_million", [-100, -7, 0.5, 7, 100])
def test_a_measured_rate_takes_the_transform_lengths_of_the_nominal_one(parts_per_million):
    for nominal_hz in (1600, 25_600, 192_000):
        measured = transform_for(nominal_hz * (1 + parts_per_million / 1e6), 50)

        assert measured[:2] == transform_for(nominal_hz, 50)[:2] == (nominal_hz // 5, 2560)


@pytest.mark.parametrize("line_hz", [50, 60])
def test_a_harmonic_falls_in_the_same_bin_on_both_grids(line_hz):
    window = next(recording(tone(6 * line_hz), line_hz=line_hz).windows())

    assert np.abs(np.fft.rfft(only_signal(window))).argmax() == 6 * CYCLES


@pytest.mark.parametrize(
    ("rate", "carrier_hz", "heterodyned"),
    [(192_000, 40_000, False), (96_000, 20_000, False), (16_000, 3_000, True)],
)
def test_ultrasound_becomes_its_envelope_without_the_hum(rate, carrier_hz, heterodyned):
    def envelope(times):
        return 1 + 0.5 * tone(100)(times)

    def wave(times):
        return envelope(times) * tone(carrier_hz)(times) + 20 * tone(50)(times)

    for window in recording(wave, Kind.ULTRASOUND, rate, heterodyned=heterodyned).windows():
        np.testing.assert_allclose(only_signal(window), envelope(times_of(window)), atol=0.02)


def test_a_large_bias_does_not_disturb_the_signal():
    window = next(recording(lambda t: 1000 + tone(150)(t), Kind.FLUX, rate=1000).windows())

    np.testing.assert_allclose(only_signal(window) - 1000, tone(150)(times_of(window)), atol=2e-3)


@pytest.mark.parametrize("unit", ["m/s²", "m/s^2", "m/s2"])
def test_g_and_metres_per_second_squared_give_the_same_window(unit):
    in_g = next(recording(tone(100), unit="G").windows())
    in_si = next(recording(lambda t: 9.80665 * tone(100)(t), unit=unit).windows())

    np.testing.assert_allclose(only_signal(in_g), only_signal(in_si), atol=1e-4)


def spoilt(value):
    return lambda times: np.where(np.abs(times - 0.1) < 1e-4, value, tone(100)(times))


@pytest.mark.parametrize(
    ("wave", "defect"),
    [
        (spoilt(np.nan), Defect.GAP),
        (spoilt(np.inf), Defect.NOT_FINITE),
        (spoilt(-1e30), Defect.NOT_FINITE),
        (lambda times: times * np.nan, Defect.MISSING),
        (np.ones_like, Defect.FLAT),
        (lambda times: np.clip(tone(100)(times), -2, 0.95), Defect.CLIPPED),
        (lambda times: np.round(np.clip(300 * tone(100)(times), -128, 127)), Defect.CLIPPED),
    ],
)
def test_a_defect_takes_the_source_out_of_the_window(wave, defect):
    window = next(recording(wave).windows())

    assert window.defects == {Kind.VIBRATION: defect}
    assert window.signals == {}


@given(
    amplitude=st.floats(8, 30_000),
    rate=st.sampled_from([1000, 1600, 25_600]),
    noise=st.sampled_from([0.3, 1]),
)
def test_a_coarse_converter_is_not_taken_for_a_clipped_one(amplitude, rate, noise):
    def wave(times):
        dither = np.random.default_rng(0).normal(0, noise, times.shape)
        return np.round(amplitude * tone(50)(times) + dither)

    assert all(not window.defects for window in recording(wave, Kind.FLUX, rate).windows())


def test_a_burst_a_little_longer_than_a_window_gives_one_and_a_shorter_is_refused():
    assert len(list(recording(tone(100), seconds=0.2).windows())) == 1
    with pytest.raises(BadInputError, match=r"needs 0\.200 s"):
        recording(tone(100), seconds=0.19).capture()
