from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from coilwatch.baseline.recordings import BaselineFile, clock_error, compare, learn
from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, open_recording
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from tests.baseline.hums import LINES, ODD, hum, recorded


@cache
def learnt(kind=Kind.VIBRATION, rate_hz=6_400):
    return learn(recorded(hum(n, rate_hz=rate_hz), kind=kind, rate_hz=rate_hz) for n in range(20))


def judged(kind=Kind.VIBRATION, rate_hz=6_400, seed=99, **change):
    recording = recorded(hum(seed, rate_hz=rate_hz, **change), kind=kind, rate_hz=rate_hz)
    return compare(recording, learnt(kind, rate_hz))


@pytest.mark.parametrize("kind", [Kind.VIBRATION, Kind.SOUND])
@pytest.mark.parametrize("order", LINES)
def test_any_line_tripled_is_anomalous(kind, order):
    found = judged(kind, gains={order: 3})

    assert found.anomalous
    assert f"{kind}/1/{order}f" in [one.indicator for one in found.departures[:2]]


@settings(max_examples=30)
@given(seed=st.integers(100, 10_000), pace=st.floats(0.95, 1.05))
def test_a_wrong_clock_changes_no_verdict(seed, pace):
    assert judged(seed=seed, pace=pace, seconds=0.6).label == "normal"
    assert judged(seed=seed, pace=pace, gains={6: 3}).label == "abnormal_change"


def test_the_clock_error_is_reported():
    assert clock_error(recorded(hum(0, pace=1.02)))[Kind.VIBRATION] == pytest.approx(0.02, abs=1e-3)


@pytest.mark.parametrize("seed", range(100, 105))
def test_ten_times_the_noise_is_no_change(seed):
    assert judged(seed=seed, noise=0.2, seconds=1).label == "normal"


def test_a_fan_that_has_one_of_its_tones_on_an_odd_harmonic_is_no_change():
    fan = {3: 0.2, 17.5: 0.2, 22.5: 0.2}

    assert judged(added=fan, seconds=1).label == "normal"
    assert judged(added=fan | {5: 0.2}, seconds=1).anomalous
    assert judged(added=fan, gains={6: 3}, seconds=1).label == "abnormal_change"


def test_noise_that_drowns_the_hum_is_not_normal():
    assert judged(Kind.SOUND, noise=30, seconds=1).label == "hum_change"


@pytest.mark.parametrize(
    ("change", "advisory"),
    [
        ({"added": ODD}, "dc_bias"),
        ({"gains": {4: 1.5, 6: 2.5, 8: 2, 10: 3, 12: 3, 14: 3}}, "harmonic_load"),
        ({"gains": {2: 3}}, "hum_change"),
        ({"added": {5: 0.3}}, "hum_change"),
    ],
)
def test_what_the_supply_explains_is_anomalous_and_named_but_no_fault(change, advisory):
    found = judged(**change)

    assert (found.anomalous, found.label, found.causes) == (True, advisory, ())
    assert found.fault_score < 1


@pytest.mark.parametrize(
    ("gains", "cause"),
    [
        ({6: 4}, "loose_winding"),
        ({4: 3, 6: 4, 8: 3}, "loose_core"),
        ({2: 3, 6: 6}, "loose_winding"),
    ],
)
def test_the_likeliest_cause_follows_from_the_lines_that_rose(gains, cause):
    assert judged(gains=gains).causes[0] == cause


def test_a_louder_hum_with_no_impacts_is_not_put_down_to_bolts():
    assert judged(gains=dict.fromkeys(LINES, 8)).causes[0] == "loose_winding"


def test_new_lines_that_each_could_be_a_neighbour_are_together_a_fault():
    weak = {4: 0.02, 8: 0.02, 10: 0.02}
    baseline = learn(recorded(hum(n, added=weak)) for n in range(20))

    def label(*orders):
        return compare(recorded(hum(99, added=weak | dict.fromkeys(orders, 0.27))), baseline).label

    assert (label(4), label(8), label(4, 8, 10)) == ("hum_change", "hum_change", "abnormal_change")


@pytest.mark.parametrize("fault", [{"impacts": 2}, {"gains": {6: 4}}], ids=str)
def test_strong_odd_harmonics_hide_no_other_sign(fault):
    found = judged(added=ODD, **fault)

    assert (found.label, found.advisories[0]) == ("abnormal_change", "dc_bias")


@pytest.mark.parametrize("rate_hz", [3_200, 6_400, 25_600])
def test_impacts_are_found_in_whatever_band_the_sensor_has(rate_hz):
    ringing = min(rate_hz, 12_800)
    wave = hum(99, rate_hz=ringing, impacts=1, seconds=1)
    recording = recorded(wave, rate_hz=ringing)

    assert compare(recording, learnt(rate_hz=rate_hz)).causes[0] == "loose_bolts"


def test_normal_says_what_could_not_have_been_seen():
    slow, fast = judged(rate_hz=2_000), judged()

    assert (slow.label, fast.label) == ("normal", "normal")
    assert "rattle cannot be seen" in slow.unseen["loose_bolts"]
    assert set(fast.unseen) == {"arc", "short_middle", "short_lower", "axial_deformation"}
    assert learnt().unseen == fast.unseen


def test_each_of_two_states_that_were_learnt_is_normal_and_a_change_of_either_is_not():
    second = {4: 4, 10: 0.3}
    baseline = learn(recorded(hum(n, second if n % 3 else None)) for n in range(30))

    for gains, anomalous in (
        ({}, False),
        (second, False),
        ({4: 12, 10: 0.3}, True),
        ({8: 3}, True),
    ):
        assert compare(recorded(hum(99, gains)), baseline).anomalous is anomalous


def triaxial(seed, degrees=0, alive=(1, 1, 1), **change):
    axes = np.outer([0.1, 0.3, 1], hum(seed, **change)) + np.array([[0], [9.81], [0]])
    axes += np.random.default_rng(seed).normal(0, 0.002, axes.shape)
    turned = Rotation.from_euler("z", degrees, degrees=True).as_matrix() @ axes
    return recorded(*turned * np.array(alive)[:, None], names="xyz")


def test_a_sensor_that_is_turned_is_told_from_gravity_and_is_no_change():
    baseline = learn(map(triaxial, range(20)))

    assert compare(triaxial(99), baseline).advisories == ()
    turned = compare(triaxial(99, degrees=-40), baseline)
    assert (turned.label, turned.advisories) == ("normal", ("sensor_moved",))
    assert compare(triaxial(99, degrees=10, gains={6: 3}), baseline).label == "abnormal_change"


def test_a_dead_axis_does_not_blind_the_others():
    baseline = learn(map(triaxial, range(20)))

    assert compare(triaxial(99, alive=(1, 0, 1)), baseline).label == "normal"
    assert compare(triaxial(99, alive=(1, 0, 1), gains={6: 3}), baseline).label == "abnormal_change"


def test_a_flat_channel_is_left_out_and_named():
    wave = hum(0, seconds=1)

    baseline = learn([recorded(wave, 0 * wave)])

    assert baseline.left_out == ["vibration channel 2 has too few valid windows, and is left out."]
    assert compare(recorded(hum(1, {6: 3}), 0 * hum(1)), baseline).anomalous


def test_the_reference_gives_each_indicator_and_its_scatter():
    expected, scatter = learnt().watch.reference()["vibration/1/6f"]

    assert (expected, scatter) == (pytest.approx(1, abs=0.05), pytest.approx(0.07, abs=0.04))


@pytest.mark.parametrize(
    ("clip", "line_hz", "strongest"),
    [("lament_60hz", 60, (10, 28, 12, 14)), ("ghoulalley_50hz", 50, (8, 9, 4, 10))],
)
def test_real_hum_is_normal_until_a_line_is_tripled(recordings, clip, line_hz, strongest):
    options = ReadOptions((Signal(Kind.SOUND),), line_hz=line_hz)
    whole = open_recording(recordings / "transformer-hum" / f"{clip}.wav", options)
    track = whole.tracks[Kind.SOUND]
    past, rest = np.split(track.read(0, track.length), [track.length * 6 // 10], axis=1)

    def of(samples):
        return replace(whole, tracks={Kind.SOUND: Track.of(track.source, samples)})

    baseline = learn([of(past)])
    assert compare(of(rest), baseline).label == "normal"
    spectrum, hz = np.fft.rfft(rest), np.fft.rfftfreq(rest.shape[1], 1 / track.source.rate_hz)
    for order in strongest:
        gains = np.where(abs(hz - order * line_hz) < 4, 3, 1)
        assert compare(of(np.fft.irfft(spectrum * gains)), baseline).anomalous


@pytest.mark.parametrize(("then", "now"), [(2_000, 25_600), (25_600, 2_000)])
def test_at_another_sample_rate_the_lines_in_common_are_judged(then, now):
    def judged_at(**change):
        return compare(recorded(hum(99, rate_hz=now, **change), rate_hz=now), learnt(rate_hz=then))

    assert (judged_at().label, "loose_bolts" in judged_at().unseen) == ("normal", True)
    assert judged_at(gains={6: 3}).anomalous


def test_a_file_that_lacks_an_indicator_is_refused():
    edited = learnt().to_bytes().replace(b"/1/level", b"/1/99f")

    with pytest.raises(BadInputError, match="samples of vibration/1/ are incomplete"):
        BaselineFile.from_bytes(edited)
