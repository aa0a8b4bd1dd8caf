import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.simulator.wide.corpus import wide_corpus
from coilwatch_lab.simulator.wide.disturbances import Noise, Sampling
from coilwatch_lab.simulator.wide.events import EVENTS, HELD_OUT_EVENTS, during
from coilwatch_lab.simulator.wide.faults import FAULTS, Fault
from coilwatch_lab.simulator.wide.grafting import add_fault, find_line_hz
from coilwatch_lab.simulator.wide.operation import ORDERS, START_S, Operation
from coilwatch_lab.simulator.wide.recorder import observe, play
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.simulator.wide.unit import FAMILIES, make_wide_unit

EVERYTHING = SensorSet("triaxial", 8_000, ultrasound=True, flux=True, current=True)
MICROPHONE = SensorSet("microphone", 8_000)


def samples(recording, kind=None):
    track = recording.tracks[kind or next(iter(recording.tracks))]
    return track.read(0, track.length).astype(float)


def spectrum(recording):
    """The power at each harmonic up to 48f, and half way to the next, over all channels."""
    track, line_hz = next(iter(recording.tracks.values())), find_line_hz(recording)
    rate_hz = track.source.rate_hz
    hz, power = signal.welch(
        samples(recording), rate_hz, nperseg=int(rate_hz / 5), nfft=int(rate_hz)
    )
    orders = np.arange(49)
    return [
        np.interp((orders + half) * line_hz, hz, power.sum(axis=0), right=1e-30)
        for half in (0, 0.5)
    ]


def outline(recording):
    lines, between = spectrum(recording)
    strongest, even = lines.argmax(), lines[2::2].sum()
    return {
        "strongest order": strongest,
        "2f under the strongest": 10 * np.log10(lines[2] / lines[strongest]),
        "odd to even": 10 * np.log10(lines[1::2].sum() / even),
        "share above 24f": 10 * np.log10(lines[26::2].sum() / even),
        "lines over the noise": 10 * np.log10(even / between[2::2].sum()),
    }


@pytest.fixture(scope="module", params=FAMILIES)
def microphones(request):
    units = [make_wide_unit(seed, request.param, MICROPHONE) for seed in range(120)]
    return units, [observe(unit, Operation(), seconds=1).recording for unit in units]


def test_the_real_hum_lies_among_the_simulated(microphones, recordings):
    simulated = [outline(recording) for recording in microphones[1]]
    clips = sorted((recordings / "transformer-hum").glob("*hz.wav"))

    assert clips
    for path in clips:
        options = ReadOptions((Signal(Kind.SOUND),), line_hz=float(path.stem[-4:-2]))
        for name, real in outline(open_recording(path, options)).items():
            values = [one[name] for one in simulated]
            assert min(values) < real < max(values), (path.name, name)


def test_units_differ_in_their_strongest_line_and_in_level(microphones):
    _, recorded = microphones

    strongest = {int(spectrum(recording)[0].argmax()) for recording in recorded}
    levels = [samples(recording).std() for recording in recorded]

    assert strongest >= {2, 4, 6, 8, 10, 12}
    assert max(levels) / min(levels) > 700


def test_strong_lines_wander_with_temperature(microphones):
    hot, changes = Operation(temperature=95, ambient=55), []
    for unit, recording in list(zip(*microphones, strict=True))[:40]:
        usual, warm = spectrum(recording)[0], spectrum(observe(unit, hot, seconds=1).recording)[0]
        strong = np.argsort(usual)[-4:]
        changes.append(np.sqrt(np.mean(np.log(warm[strong] / usual[strong]) ** 2)) / 2)

    assert 0.1 < np.median(changes) < 0.3


def test_the_hum_shows_the_loggers_clock_error(microphones):
    units, recorded = microphones

    seen = np.array([r.line_hz / find_line_hz(r) - 1 for r in recorded])

    true = np.array([unit.logger.clock_error for unit in units])
    assert np.abs(true).max() > 0.02
    assert np.quantile(np.abs(seen - true), 0.9) < 0.002


@given(
    st.integers(0, 2**40),
    st.sampled_from(list(FAMILIES)),
    st.sampled_from(EVENTS),
    st.floats(0, 4e7),
)
def test_any_unit_gives_valid_windows_and_the_same_again(seed, family, event, age_s):
    def recorded():
        unit = make_wide_unit(seed, family)
        return observe(unit, during(event, unit, unit.duty.at(START_S + age_s)))

    first, second = recorded(), recorded()

    assert np.array_equal(samples(first.recording), samples(second.recording))
    assert not next(first.recording.windows()).defects
    assert first.reading == second.reading
    assert not first.reading.dropped


@pytest.mark.parametrize("label", FAULTS)
def test_a_fault_grows_from_nothing(label):
    unit = make_wide_unit(3, sensors=EVERYTHING)
    kind = Kind.ULTRASOUND if label == "arc" else Kind.VIBRATION

    def change(strength):
        healthy, faulty = (
            signal.welch(samples(observe(unit, Operation(), fault, 1).recording, kind))[1]
            for fault in (None, Fault(label, strength))
        )
        return np.abs(faulty - healthy).sum() / healthy.sum()

    assert change(0) < 0.08 < change(1)
    assert change(0) < change(0.5) < change(1)


def test_the_currents_agree_with_the_reading():
    unit = make_wide_unit(1, sensors=EVERYTHING)

    seen = observe(unit, during("unbalance", unit, Operation(lag=3.0)), seconds=1)

    amperes = samples(seen.recording, Kind.CURRENT).std(axis=1)
    assert amperes == pytest.approx(list(seen.reading.currents_a.values()), rel=0.01)
    assert seen.reading.reverse_flow
    assert seen.reading.power_factor == pytest.approx(0.99, abs=0.001)


def test_a_remount_turns_gravity_and_keeps_the_sum_over_the_axes():
    units = (make_wide_unit(seed, sensors=SensorSet("triaxial")) for seed in range(9))
    unit = next(unit for unit in units if unit.logger.gravity.any())

    before, after = (
        samples(observe(unit, Operation(tilt_deg=tilt), seconds=1).recording) for tilt in (0, 30)
    )

    assert np.linalg.norm(after.mean(axis=1)) == pytest.approx(9.81, rel=0.01)
    assert np.linalg.norm(after.mean(axis=1) - before.mean(axis=1)) > 0.5
    assert after.var(axis=1).sum() == pytest.approx(before.var(axis=1).sum(), rel=0.03)


@given(st.integers(1, 128), st.floats(3_100, 49_000), st.floats(0, 1))
def test_a_line_is_its_sinusoid_and_never_an_alias(order, rate_hz, start):
    sampling = Sampling(rate_hz, 500, 50.0, start)

    played = play((order == ORDERS) * (0.6 + 0.8j), sampling)

    exact = ((0.6 + 0.8j) * np.exp(2j * np.pi * order * sampling.turns)).real
    assert played == pytest.approx(exact * (50 * order < rate_hz / 2), abs=0.01)


@pytest.mark.parametrize("label", ["arc", "loose_bolts"])
def test_a_recording_does_not_depend_on_the_stretches_in_which_it_is_computed(monkeypatch, label):
    sensors = SensorSet("triaxial", 8_000, ultrasound=True, flux=True, current=True)

    def samples():
        (one,) = wide_corpus([1], [label], per_label=1, event_share=1, sensors=sensors)
        return [track.read(0, track.length).tobytes() for track in one.recording.tracks.values()]

    whole = samples()
    monkeypatch.setattr("coilwatch_lab.simulator.wide.stretches._SAMPLES", 250)

    assert samples() == whole


def test_noise_has_its_stated_size():
    noise = Noise({}, 1_000).waveform(
        Kind.SOUND, Sampling(48_000, 48_000, 50, 0), np.random.default_rng(0)
    )

    assert noise.std() == pytest.approx(1, rel=0.05)


def test_a_fault_added_to_a_recording_locks_to_its_own_clock():
    times = np.arange(16_000) / 8_000
    hum = sum(np.sin(2 * np.pi * order * 50.75 * times) for order in (2, 6, 10))
    track = Track.of(Source(Kind.SOUND, 8_000.0, (Channel(),)), hum[None])
    healthy = Recording("clip", 50.0, {Kind.SOUND: track})

    unchanged, rattling = (add_fault(healthy, Fault("loose_bolts", s)) for s in (0, 1))

    assert find_line_hz(healthy) == pytest.approx(50.75, abs=0.02)
    assert samples(unchanged) == pytest.approx(samples(healthy), abs=1e-5)
    lines, between = spectrum(rattling)
    assert lines[3:12:2].sum() > 100 * spectrum(healthy)[0][3:12:2].sum()
    assert lines[3:12:2].sum() > 10 * between[3:12:2].sum()


def test_a_fault_cannot_be_added_to_currents_alone():
    recording = observe(make_wide_unit(0, sensors=EVERYTHING), Operation()).recording
    currents = replace(recording, tracks={Kind.CURRENT: recording.tracks[Kind.CURRENT]})

    with pytest.raises(BadInputError, match="no vibration, sound or ultrasound"):
        add_fault(currents, Fault("arc"))


def test_a_corpus_for_tuning_holds_no_held_out_event():
    def events(family):
        made = wide_corpus([0], ["normal"], family=family, per_label=30, event_share=1)
        return {one.event for one in made}

    assert not events("modal") & set(HELD_OUT_EVENTS)
    assert events("multipath") & set(HELD_OUT_EVENTS)


def test_simulate_writes_wide_units_with_their_readings(coilwatch, tmp_path):
    options = "--family multipath --units 1 --labels normal,loose_core --per-label 1 --microphone"
    coilwatch("simulate", "--out", tmp_path, *options.split())

    made = wide_corpus(
        [0],
        ["normal", "loose_core"],
        family="multipath",
        per_label=1,
        line_hz=50,
        sensors=MICROPHONE,
    )
    rows = csv.DictReader((tmp_path / "readings.csv").read_text().splitlines())
    for entry, row, one in zip(read_manifest(tmp_path / "manifest.csv"), rows, made, strict=True):
        assert (entry.label, row["path"]) == (one.label, entry.path.name)
        assert float(row["load_pu"]) == pytest.approx(one.reading.load_pu, abs=1e-4)
        assert np.array_equal(
            samples(open_recording(entry.path), Kind.SOUND), samples(one.recording)
        )
