import json
import re

import numpy as np
import pytest
import soundfile

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, Signal, line_frequency, open_recording, write_recording
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from tests.files import instruments
from tests.files.instruments import VALUES, rows

NOISE = np.random.default_rng(0).normal(size=(2, 4000)).astype(np.float32)


def flags(*signals, **others):
    return ReadOptions(tuple(map(Signal.parse, signals)), **others)


def names(recording):
    return {kind: [c.name for c in t.source.channels] for kind, t in recording.tracks.items()}


def wav(path, samples=NOISE[0], rate_hz=4000):
    soundfile.write(path, samples, rate_hz, "FLOAT")
    return path


@pytest.fixture
def three_sources():
    flux = Source(Kind.FLUX, 1023.541, (Channel("top", "µT", "hall", "top", "x"), Channel("低")))
    audio = Source(Kind.ULTRASOUND, 8000, (Channel(),), heterodyned=True, lead_ns=5_000)
    vibration = Source(Kind.VIBRATION, 4000, (Channel("x", "g"), Channel("y", "V")))
    tracks = [Track.of(flux, NOISE), Track.of(audio, NOISE[:1]), Track.of(vibration, NOISE)]
    return Recording("T1", 60.0, {track.source.kind: track for track in tracks})


def test_a_written_recording_reads_back_with_no_options(three_sources, tmp_path):
    write_recording(three_sources, tmp_path)
    back = open_recording(tmp_path)

    assert back.line_hz == 60
    for kind, track in three_sources.tracks.items():
        assert back.tracks[kind].source == track.source
        np.testing.assert_array_equal(back.tracks[kind].read(0, 4000), track.read(0, 4000))


def test_signals_choose_among_a_folders_files(three_sources, tmp_path):
    write_recording(three_sources, tmp_path)

    assert names(open_recording(tmp_path, flags("flux=TOP"))) == {"flux": ["top"]}


def test_a_later_version_of_the_comment_is_refused(three_sources, tmp_path):
    write_recording(three_sources, tmp_path)
    path = tmp_path / "flux.wav"
    path.write_bytes(path.read_bytes().replace(b'"coilwatch":1', b'"coilwatch":2'))

    with pytest.raises(BadInputError, match="version 2"):
        open_recording(path)


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("a (mT),b (g)", flags(), {"flux": ["a"], "vibration": ["b"]}),
        ("a (mT),b (g)", flags("vibration"), {"vibration": ["b"]}),
        ("flux_top,load", flags(), {"flux": ["flux_top"]}),
        ("a,b", flags("flux=2,A"), {"flux": ["b", "a"]}),
        ("a,b", flags("flux=b", "vibration"), {"flux": ["b"], "vibration": ["a"]}),
        ("a,b", flags().with_fallbacks([Kind.FLUX]), {"flux": ["a", "b"]}),
        ("a (g),b (g)", flags().with_fallbacks([Kind.FLUX]), {"vibration": ["a", "b"]}),
        ("Ia (A),Ib (A)", flags(), {"current": ["Ia", "Ib"]}),
        ("Ia (A),Ua (V)", flags("current"), {"current": ["Ia"]}),
        ("current_a,current_b", flags("flux"), {"flux": ["current_a", "current_b"]}),
        ("Ia (A),Ib (A)", flags().with_fallbacks([Kind.FLUX]), {"flux": ["Ia", "Ib"]}),
        ("a (mT),Ia (A)", flags(), {"flux": ["a"]}),
        ("a (mT),Ia (A)", flags("flux", "current"), {"flux": ["a"], "current": ["Ia"]}),
        ("mic (Pa),load", flags(), {"sound": ["mic"]}),
        ("a (Pa),b (g)", flags("sound"), {"sound": ["a"]}),
    ],
)
def test_channels_are_sorted_into_kinds(header, options, expected, saved):
    assert (
        names(open_recording(saved(f"time,{header}\n" + rows("{t},{x},{y}")), options)) == expected
    )


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("time,a,b", flags(), "Pass --signal flux"),
        ("time,a (G),b (G)", flags(), "Pass --signal flux"),
        ("time,a (V),b (A)", flags("flux"), "--signal flux=CHANNELS"),
        ("time,a,b", flags("flux=c"), "no channel 'c'. It has: 1 a, 2 b"),
        ("time,a,a", flags("flux=a"), "the number of one"),
        ("time,a,b", flags("flux=a", "vibration=1"), "twice"),
        ("time,a,b", flags("ultrasound"), "--heterodyned"),
        ("time (ticks),a,b", flags("flux"), "Pass --rate"),
    ],
)
def test_an_open_question_names_the_flag_that_settles_it(header, options, message, saved):
    with pytest.raises(BadInputError, match=re.escape(message)):
        open_recording(saved(f"{header}\n" + rows("{t},{x},{y}")), options)


def test_g_and_metres_per_second_squared_give_the_same_windows(tmp_path):
    in_g = open_recording(wav(tmp_path / "g.wav"), flags("vibration", unit="g"))
    in_si = open_recording(wav(tmp_path / "si.wav", NOISE[0] * 9.80665), flags("vibration"))

    for one, other in zip(in_g.windows(), in_si.windows(), strict=True):
        np.testing.assert_allclose(*(w.signals[Kind.VIBRATION] for w in (one, other)), atol=1e-4)


def test_line_frequency_is_the_flags_then_the_files_then_the_fallback(tmp_path, caplog):
    line_frequency._say_assumed.cache_clear()
    stating_60, silent = instruments.comtrade(tmp_path), wav(tmp_path / "vibration.wav")

    assert open_recording(stating_60, flags(line_hz=50)).line_hz == 50
    assert open_recording(stating_60, flags().with_fallbacks(line_hz=50)).line_hz == 60
    assert open_recording(silent, flags().with_fallbacks(line_hz=60)).line_hz == 60
    assert [open_recording(silent).line_hz for _ in range(2)] == [50, 50]
    assert caplog.text.count("assuming a 50 Hz grid") == 1


@pytest.mark.parametrize(("kind", "harmonic"), [("flux", 1), ("vibration", 2)])
@pytest.mark.parametrize(("true_hz", "assumed_hz"), [(60, None), (50, 60)])
def test_a_signal_of_the_other_grid_is_refused(kind, harmonic, true_hz, assumed_hz, tmp_path):
    hum = np.sin(2 * np.pi * harmonic * (true_hz + 0.1) * np.arange(800) / 4000)
    path = wav(tmp_path / f"{kind}.wav", hum + 0.3 * NOISE[0, :800])

    with pytest.raises(BadInputError, match=f"Pass --line-hz {true_hz}"):
        open_recording(path, flags().with_fallbacks(line_hz=assumed_hz))
    assert open_recording(path, flags().with_fallbacks(line_hz=true_hz)).line_hz == true_hz


@pytest.mark.parametrize("pace", [0.96, 1.0, 1.03])
def test_a_hum_shows_its_grid_though_its_strongest_line_fits_both(pace, tmp_path):
    turns = 60 * pace * np.arange(4000) / 4000
    hum = sum(size * np.sin(2 * np.pi * n * turns) for n, size in {6: 0.2, 10: 1, 14: 0.3}.items())
    path = wav(tmp_path / "vibration.wav", hum + 0.05 * NOISE[0])

    with pytest.raises(BadInputError, match="Pass --line-hz 60"):
        open_recording(path)


@pytest.mark.parametrize("assumed_hz", [50, 60])
@pytest.mark.parametrize("tone_hz", [300, 600, 900])
def test_a_lone_line_that_fits_both_grids_settles_nothing(tone_hz, assumed_hz, tmp_path):
    hum = np.sin(2 * np.pi * tone_hz * np.arange(4000) / 4000)
    path = wav(tmp_path / "vibration.wav", hum + 0.05 * NOISE[0])

    assert open_recording(path, flags().with_fallbacks(line_hz=assumed_hz)).line_hz == assumed_hz


def test_inspect_reports_each_channel(coilwatch, tmp_path):
    path = instruments.text(tmp_path)
    report = json.loads(coilwatch("inspect", path, "--json").stdout)

    assert (report["samples"], report["rate_hz"]) == (120, 2000)
    assert [(c["name"], c["unit"]) for c in report["channels"]] == [("top", "g"), ("bottom", "g")]
    assert [c["rms"] for c in report["channels"]] == pytest.approx((VALUES**2).mean(axis=1) ** 0.5)
    assert "bottom" in coilwatch("inspect", path, "--signal", "vibration=2").stdout


def test_inspect_refuses_with_one_line(coilwatch, saved):
    done = coilwatch("inspect", saved(rows("{x},{y}")), status=2)

    assert re.fullmatch(r"coilwatch: .*bay3.csv .* Pass --rate.\n", done.stderr)
