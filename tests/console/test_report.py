import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from coilwatch.baseline.recordings import compare, learn
from coilwatch.files import write_recording
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import diagnose
from coilwatch.signals.recording import Track
from coilwatch_console.pages.report import study
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.transformers import UNSEEN_UNITS

UNIT = make_unit(UNSEEN_UNITS)


def baseline():
    return learn(record(UNIT, State(load=0.5 + seed / 10), 1, seed) for seed in range(4))


def test_the_report_holds_the_evidence_and_needs_no_other_file(tmp_path, page):
    faulty, healthy = tmp_path / "<script>alert(1)", tmp_path / "healthy"
    write_recording(record(UNIT, State("short_middle"), 0.5, 8), faulty)
    write_recording(record(UNIT, State(), 0.5, 9), healthy)
    (tmp_path / "baseline.json").write_bytes(baseline().to_bytes())
    report = tmp_path / "reports" / "T1.html"
    command = [sys.executable, "-X", "importtime", "-m", "coilwatch_cli", "diagnose"]
    command += [faulty, healthy, "--baseline", tmp_path / "baseline.json", "--report", report]

    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    page.goto(report.as_uri())

    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert imported & {"jinja2", "torch", "matplotlib", "sklearn"} == {"jinja2"}
    first, second = page.locator("#recording-1"), page.locator("#recording-2")
    expect(first.locator("h2")).to_contain_text(os.fspath(faulty))
    expect(first).to_contain_text("Lasting change from its own baseline. Confirm by: turns ratio")
    expect(second).not_to_contain_text("Lasting change")
    expect(first.locator(".key")).to_have_count(5)
    assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [64] * 20
    assert page.evaluate("document.scripts.length") == 0


def test_the_window_shown_lies_in_the_stretch_that_was_flagged():
    before, during = record(UNIT, State(), 5, 1), record(UNIT, State("short_middle"), 3.2, 2)
    tracks = {
        kind: Track.of(
            track.source, np.hstack([t.read(0, t.length) for t in (track, during.tracks[kind])])
        )
        for kind, track in before.tracks.items()
    }
    recording, models = replace(before, tracks=tracks), [Classifier(find_bundles(None)["gaf"])]
    verdicts = diagnose(recording.windows(), models)

    case = study(recording, models, verdicts, compare(recording, baseline()))

    assert case.shown >= before.capture().windows


def test_a_recording_is_never_taken_for_the_reports_name(coilwatch, tmp_path):
    first = tmp_path / "a.wav"
    first.write_bytes(b"samples")

    assert ".html" in coilwatch("diagnose", "--report", first, "b.wav", status=2).stderr
    assert first.read_bytes() == b"samples"
