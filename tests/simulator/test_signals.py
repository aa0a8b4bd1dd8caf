"""What each fault and event does to the signals, measured as an engineer would."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import EVENTS, LABELS, State
from coilwatch_lab.simulator.unit import make_unit

RIG_KINDS = FLUX, VIBRATION, ULTRASOUND = Kind.FLUX, Kind.VIBRATION, Kind.ULTRASOUND
TOP, MIDDLE, BOTTOM = range(3)


@pytest.fixture(params=[(0, 50.0), (1, 60.0), (2, 50.0)], ids=str)
def unit(request):
    return make_unit(*request.param)


def raw(unit, kind, seconds=0.2, seed=0, **state):
    track = record(unit, State(**state), seconds, seed).tracks[kind]
    return track.read(0, track.length)


def harmonics(unit, kind, **state):
    """Return (channels, harmonics) of phasors in the first window."""
    signal = next(record(unit, State(**state), 0.2, 0).windows()).signals[kind]
    return np.fft.rfft(signal * np.hanning(2048))[:, ::8] / 512


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def phase_locking(unit, **state):
    """Return the share of the ultrasound's envelope that repeats every half cycle."""
    envelope = np.abs(raw(unit, ULTRASOUND, seconds=1.0, **state)[0])
    spectrum = np.abs(np.fft.rfft(envelope))
    return spectrum[2 * int(unit.line_hz)] / spectrum[0]


states = st.builds(
    State,
    label=st.sampled_from(LABELS),
    severity=st.floats(0, 1),
    load=st.floats(0, 2),
    voltage=st.floats(0.8, 1.2),
    temperature=st.floats(-50, 250),
    event=st.sampled_from([None, *EVENTS]),
    event_age_s=st.floats(-1, 1) | st.floats(-1e9, 1e9),
)
layouts = st.builds(Layout, st.sampled_from(ACCELEROMETERS), st.booleans(), st.booleans())


@given(states, layouts, st.sampled_from([50.0, 60.0]), st.integers(0, 2**40))
def test_the_shortest_recording_of_any_state_is_one_sound_window(state, layout, line_hz, seed):
    unit = make_unit(seed, line_hz, layout)
    (window,) = record(unit, state, shortest_capture_s(line_hz), seed).windows()

    expected = {VIBRATION: 1 if layout.accelerometers == "single" else 3}
    expected |= {FLUX: 3} if layout.flux else {}
    expected |= {ULTRASOUND: 1} if layout.ultrasound else {}
    assert {kind: len(signal) for kind, signal in window.signals.items()} == expected
    assert not window.defects


@pytest.mark.parametrize("kind", RIG_KINDS)
def test_the_seeds_fix_the_samples(kind):
    first = raw(make_unit(5), kind, label="arc")
    assert np.array_equal(first, raw(make_unit(5), kind, label="arc"))
    assert not np.allclose(first, raw(make_unit(5), kind, label="arc", seed=1))
    assert not np.allclose(first, raw(make_unit(6), kind, label="arc"))


@pytest.mark.parametrize("label", LABELS[1:])
@pytest.mark.parametrize("kind", RIG_KINDS)
def test_a_fault_of_no_severity_leaves_no_trace_of_its_label(label, kind):
    unit = make_unit(3)
    assert np.array_equal(raw(unit, kind, label=label, severity=0), raw(unit, kind))


@pytest.mark.parametrize("label", LABELS[1:])
def test_a_fault_grows_with_its_severity(unit, label):
    kind = {"arc": ULTRASOUND}.get(label, VIBRATION if label in LABELS[:4] else FLUX)
    healthy = raw(unit, kind, load=1)
    changes = [
        rms(raw(unit, kind, load=1, label=label, severity=severity) - healthy)
        for severity in (0.001, 0.1, 0.4, 1)
    ]
    assert changes == sorted(changes)
    assert changes[0] < 0.01 * changes[-1]


def test_an_overload_is_nothing_but_load(unit):
    assert np.array_equal(raw(unit, VIBRATION, label="overload"), raw(unit, VIBRATION, load=1.5))


def test_healthy_flux_follows_the_load_and_leaves_the_two_ends_in_opposite_senses(unit):
    half, full = (harmonics(unit, FLUX, load=load)[:, 1] for load in (0.5, 1))
    assert np.abs(full / half) == pytest.approx(2, rel=0.05)
    assert full[TOP] / full[BOTTOM] == pytest.approx(-1, abs=0.25)


def test_a_short_shows_at_no_load_and_nearest_its_own_turns():
    units = [make_unit(seed) for seed in range(10)]

    def rise(label):
        fields = [abs(harmonics(unit, FLUX, label=label, load=0)[:, 1]) for unit in units]
        return np.mean(fields, axis=0)

    middle, lower = rise("short_middle"), rise("short_lower")
    assert middle[MIDDLE] > 5 * max(middle[TOP], middle[BOTTOM])
    assert lower[BOTTOM] > 2 * lower[TOP]
    assert rise("normal").max() < 0.2 * lower[BOTTOM]


def test_a_deformation_changes_the_top_sensor_and_spares_the_bottom(unit):
    ratio = harmonics(unit, FLUX, label="axial_deformation")[:, 1] / harmonics(unit, FLUX)[:, 1]
    assert abs(ratio[TOP]) > 1.05
    assert ratio[BOTTOM] == pytest.approx(1, abs=0.01)


def test_the_hum_adds_current_squared_to_voltage_squared(unit):
    idle, half, full = (harmonics(unit, VIBRATION, load=load)[0, 2] for load in (0, 0.5, 1))
    assert (full - idle) / (half - idle) == pytest.approx(4, rel=0.05)
    low = harmonics(unit, VIBRATION, load=0, voltage=0.8)[0, 2]
    assert 0.5 < abs(low / idle) <= 0.8**2


def test_a_loose_winding_adds_harmonics_most_on_its_own_phase():
    unit = make_unit(4, layout=Layout("per_phase"))
    tight, loose = (harmonics(unit, VIBRATION, label=label)[:, 4] for label in LABELS[:2])
    assert np.argmax(abs(loose - tight)) == unit.watched_phase
    assert abs(loose / tight)[unit.watched_phase] > 2


@pytest.mark.parametrize(
    ("state", "kind", "orders"),
    [
        ({"label": "loose_bolts"}, VIBRATION, slice(5, 30, 2)),
        ({"event": "dc_bias"}, VIBRATION, slice(1, 6, 2)),
        ({"event": "inrush"}, FLUX, slice(2, 3)),
        ({"event": "harmonic_load"}, FLUX, slice(5, 14, 2)),
    ],
    ids=str,
)
def test_harmonics_that_healthy_running_lacks(unit, state, kind, orders):
    usual, changed = (abs(harmonics(unit, kind, **given)[0, orders]) for given in ({}, state))
    assert changed.sum() > 2 * usual.sum()


def test_an_arc_follows_the_voltage_and_rain_does_not(unit):
    assert phase_locking(unit, label="arc") > 0.4
    assert phase_locking(unit, event="rain") < 0.15
    assert raw(unit, ULTRASOUND, event="rain").max() > 2 * raw(unit, ULTRASOUND).max()


def test_an_arc_keeps_its_place_in_the_cycle_as_the_line_drifts(unit):
    recordings = (record(unit, State("arc", load=1), 2, seed) for seed in range(3))
    windows = [window for recording in recordings for window in recording.windows()]
    flux, envelope = (
        np.array([np.fft.rfft(window.signals[kind][0])[bin] for window in windows])
        for kind, bin in ((FLUX, 8), (ULTRASOUND, 16))
    )
    assert np.ptp(np.unwrap(np.angle(flux.reshape(3, -1))), axis=1).max() > 0.1
    assert abs(np.exp(1j * np.angle(envelope / flux**2)).mean()) > 0.99


def test_ultrasound_stays_in_its_band(unit):
    power = np.abs(np.fft.rfft(raw(unit, ULTRASOUND, label="arc")[0])) ** 2
    assert power[15_000 // 5 : 70_000 // 5].sum() > 0.97 * power.sum()


def test_fans_add_a_tone_that_is_no_harmonic_of_the_line(unit):
    added = raw(unit, VIBRATION, seconds=1, event="fans") - raw(unit, VIBRATION, seconds=1)
    strongest_hz = np.abs(np.fft.rfft(added[0])).argmax()
    assert 0.1 < strongest_hz / unit.line_hz % 1 < 0.9


def test_a_tap_change_knocks_and_then_leaves_the_unit_as_any_other(unit):
    steady = raw(unit, VIBRATION)
    assert np.abs(raw(unit, VIBRATION, event="tap_change") - steady).max() > 0.15
    assert np.array_equal(raw(unit, VIBRATION, event="tap_change", event_age_s=5), steady)


def test_inrush_dies_away(unit):
    steady = raw(unit, FLUX)
    assert np.abs(raw(unit, FLUX, event="inrush")).max() > 2 * steady.max()
    assert raw(unit, FLUX, event="inrush", event_age_s=10) == pytest.approx(steady, abs=1e-3)


@pytest.mark.parametrize("kind", RIG_KINDS)
def test_switching_off_silences_even_a_fault(unit, kind):
    samples = raw(unit, kind, seconds=1, label="arc", event="switching_off", event_age_s=-0.4)
    running, _, off = np.array_split(samples, 3, axis=1)
    healthy_off = raw(unit, kind, seconds=1, event="switching_off", event_age_s=60)
    assert rms(off) == pytest.approx(rms(healthy_off), rel=0.1)
    assert rms(running) > 3 * rms(off) > 0


def test_recordings_start_at_any_phase_and_run_a_little_off_nominal(unit):
    starts, offsets_hz = [], []
    for seed in range(30):
        windows = record(unit, State(), 0.36, seed).windows()
        first, second = (np.fft.rfft(window.signals[FLUX][TOP])[8] for window in windows)
        starts.append(first / abs(first))
        offsets_hz.append(np.angle(second / first) / (2 * np.pi) * unit.line_hz / 8)
    assert abs(np.mean(starts)) < 0.4
    assert 0.01 < np.std(offsets_hz) < 0.06


def test_units_differ_but_by_less_than_a_full_overload():
    units = [make_unit(seed) for seed in range(40)]
    rated = [rms(raw(unit, VIBRATION, load=1)) for unit in units]
    overloaded = [rms(raw(unit, VIBRATION, label="overload")) for unit in units]
    assert np.std(rated) > 0.05 * np.mean(rated)
    assert np.quantile(overloaded, 0.05) > np.quantile(rated, 0.95)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: State("rust"), "no label 'rust'; choose from normal"),
        (lambda: State(event="snow"), "no event 'snow'"),
        (lambda: State(severity=1.5), "severity is 1.5"),
        (lambda: State(load=float("nan")), "load is nan"),
        (lambda: State(event_age_s=float("inf")), "age is inf"),
        (lambda: Layout("many"), "no accelerometer layout 'many'"),
        (lambda: make_unit(-1), "seed is -1"),
        (lambda: make_unit(0, 55), "must be 50 or 60"),
        (lambda: record(make_unit(0), State(), 0.1, 0), "from 0.200 s"),
        (lambda: record(make_unit(0), State(), 1e9, 0), "to 60 s"),
    ],
)
def test_what_cannot_be_simulated_is_refused(call, message):
    with pytest.raises(BadInputError, match=message):
        call()
