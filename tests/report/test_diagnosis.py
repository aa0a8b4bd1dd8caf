"""`diagnose --report` and `survey --report`, as a customer reads them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import coilwatch as api
from coilwatch.baseline.assessment import Assessment
from coilwatch.files import write_recording
from coilwatch.models.diagnosis import Diagnosis
from coilwatch.reports.conclusion import Outcome, conclude
from coilwatch.reports.diagnosis import study
from coilwatch.reports.recordings import for_a_reader, short_names
from coilwatch.signals.recording import Track
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.api.test_api import hum
from tests.report.printing import PAPERS, flaws
from tests.transformers import UNSEEN_UNITS

UNIT = make_unit(UNSEEN_UNITS)


def learn(out=None):
    return api.learn([record(UNIT, State(load=0.5 + n / 10), 1, n) for n in range(4)], out)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A report on a short, a healthy recording and a lost file, and what its command imported."""
    folder = tmp_path_factory.mktemp("site")
    faulty, healthy = folder / "<script>alert(1)", folder / ("healthy_" * 12)
    write_recording(record(UNIT, State("short_middle"), 0.5, 8), faulty)
    write_recording(record(UNIT, State(), 0.5, 9), healthy)
    learn(folder / "baseline.json")
    report = folder / "reports" / "T1.html"
    command = [sys.executable, "-X", "importtime", "-m", "coilwatch_cli", "diagnose", faulty]
    command += [healthy, folder / "lost.wav", "--baseline", folder / "baseline.json"]
    command += ["--asset", "Bay 3 <T1>", "--report", report]
    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    return report, {line.rpartition("|")[2].strip() for line in imports.splitlines()}


def test_the_report_leads_with_its_conclusion_and_names_no_folder(written, page):
    report, imported = written
    page.goto(report.as_uri())

    assert imported & {"jinja2", "torch", "matplotlib", "sklearn"} == {"jinja2"}
    assert page.title() == "Condition report: Bay 3 <T1>"
    conclusion = page.locator("section").first.inner_text()
    assert conclusion.startswith("Fault indicated: 1 of 3 recordings")
    assert "Confirm by: turns ratio" in conclusion
    assert "Could not be judged: 1 recording. No fault found: 1 recording." in conclusion
    assert "4 recordings of flux, vibration, ultrasound" in page.inner_text("#facts")
    assert page.inner_text("#recording-1 h2").startswith("<script>alert(1)")
    assert page.locator("#recording-1 .key").count() == 5
    assert page.locator("#simulated").is_visible()
    assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [64] * 20
    assert page.evaluate("document.scripts.length") == 0
    assert report.parent.parent.name not in report.read_text()


@pytest.mark.parametrize("paper", PAPERS)
def test_the_report_prints_whole(paper, written, page):
    page.goto(written[0].as_uri())

    assert flaws(page, paper) == []


def test_a_wav_with_no_unit_is_uncalibrated_and_says_what_it_misses(coilwatch, tmp_path, page):
    paths = [tmp_path / f"vibration {n}.wav" for n in range(2)]
    for path, strength in zip(paths, [1, 8], strict=True):
        soundfile.write(path, hum(strength=strength), 8000, "FLOAT")
    api.learn(paths[0], tmp_path / "b.json")

    flags = "--baseline", tmp_path / "b.json", "--report", tmp_path / "r.html"
    done = coilwatch("diagnose", paths[1], *flags)
    page.goto((tmp_path / "r.html").as_uri())

    assert "uncalibrated" in page.inner_text("#facts")
    assert "m/s²" not in page.content() + done.stdout
    assert "m/s²" not in {row["unit"] for row in api.indicators(paths[0])}
    assert "cannot be seen without ultrasound" in page.inner_text("#unseen")
    assert page.locator("#simulated").count() == 0


@pytest.mark.parametrize(
    ("labels", "baseline", "outcome"),
    [
        (["normal", "not_applicable"], None, Outcome.HEALTHY),
        (["normal", "unknown"], None, Outcome.NOT_JUDGED),
        (["not_applicable"], None, Outcome.NOT_JUDGED),
        ([], None, Outcome.NOT_JUDGED),
        (["unknown"], ("normal", 0.2), Outcome.HEALTHY),
        (["normal"], ("de_energised", 0), Outcome.NOT_JUDGED),
        (["normal"], ("dc_bias", 2), Outcome.WATCH),
        (["normal"], ("abnormal_change", 2), Outcome.FAULT),
        (["arc", "arc"], ("abnormal_change", 2), Outcome.FAULT),
        (["normal", "arc"], ("normal", 0.2), Outcome.FAULT),
    ],
)
def test_healthy_is_told_from_not_judged_and_a_fault_is_told_once(labels, baseline, outcome):
    assessment = baseline and Assessment(
        *baseline, None, advisories=("dc_bias",) * ("dc_bias" in baseline)
    )

    found = conclude([Diagnosis("m", "1", label, 0, {}) for label in labels], assessment)

    assert found.outcome is outcome
    assert len(found.findings) == (outcome in (Outcome.FAULT, Outcome.WATCH))


def test_a_dead_sensor_is_the_reason_that_is_given():
    case = study(api.diagnose(np.zeros(4000), rate=8000, signal="sound"), "dead.wav")

    assert (case.conclusion.outcome, case.figures) == (Outcome.NOT_JUDGED, [])
    assert "defects" in case.conclusion.reason
    assert "loose_bolts" in case.cannot_see


def test_files_are_named_by_no_more_folders_than_tell_them_apart():
    files = ["/home/kim/may/T1.wav", "/home/kim/june/T1.wav", "/home/kim/june/T2.wav"]
    message = "/home/kim/my day/a.csv: 'm/s/s' is cut short. Pass --scale 0.1."

    assert list(short_names(files).values()) == ["may/T1.wav", "june/T1.wav", "T2.wav"]
    assert for_a_reader(message, "/home/kim/my day/a.csv") == "a.csv: 'm/s/s' is cut short."


def test_the_window_shown_lies_in_the_stretch_that_was_flagged():
    before, during = record(UNIT, State(), 5, 1), record(UNIT, State("short_middle"), 3.2, 2)
    tracks = {
        kind: Track.of(
            track.source, np.hstack([t.read(0, t.length) for t in (track, during.tracks[kind])])
        )
        for kind, track in before.tracks.items()
    }

    case = study(api.diagnose(replace(before, tracks=tracks), learn(), models=[]), "T1")

    assert case.shown_s > 4.9


def test_a_recording_is_never_taken_for_the_reports_name(coilwatch, tmp_path):
    first = tmp_path / "a.wav"
    first.write_bytes(b"samples")

    assert ".html" in coilwatch("diagnose", "--report", first, "b.wav", status=2).stderr
    assert first.read_bytes() == b"samples"


def test_a_survey_names_the_odd_unit_and_prints_whole(coilwatch, tmp_path, page):
    paths = [tmp_path / f"vibration T{n}.wav" for n in range(40)]
    for n, path in enumerate(paths):
        odd = 0.01 * (n == 7) * np.sin(2 * np.pi * 150 * np.arange(2000) / 8000)
        soundfile.write(path, hum(n)[:2000] + odd, 8000, "FLOAT")

    coilwatch("survey", *paths, tmp_path / "lost.wav", "--report", tmp_path / "s.html", status=2)
    page.goto((tmp_path / "s.html").as_uri())

    conclusion = page.inner_text("#conclusion")
    assert "Look first at vibration T7.wav." in conclusion
    assert "1 unit could not be compared" in conclusion
    assert tmp_path.name not in page.content()
    assert [flaws(page, paper) for paper in PAPERS] == [[], []]
