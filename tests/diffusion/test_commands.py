import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from coilwatch.errors import BadInputError
from coilwatch.files import (
    Entry,
    ReadOptions,
    Signal,
    open_recording,
    write_manifest,
    write_recording,
)
from coilwatch.models.classifier import Classifier
from coilwatch.signals.sources import Kind
from coilwatch_cli.commands import generate, simulate, train
from coilwatch_lab import augmentation
from coilwatch_lab.diffusion import oversampling
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.presets import Settings
from coilwatch_lab.report import generation
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.training import pipeline

MARKUP = "<b>arc$"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, entries = tmp_path_factory.mktemp("scarce"), []
    for one in corpus(range(3), ["normal", "arc"], per_label=1):
        write_recording(one.recording, folder / one.recording.name)
        label = one.label.replace("arc", MARKUP)
        entries.append(Entry(folder / one.recording.name, label, one.group))
    write_manifest(entries, folder / "manifest.csv")
    return folder / "manifest.csv"


@pytest.fixture(autouse=True)
def quick_generator(tiny, monkeypatch):
    monkeypatch.setitem(generate.DESIGNS, "default", tiny)


@pytest.fixture(autouse=True)
def one_figure(monkeypatch):
    monkeypatch.setattr(generation, "_MOST_DRAWN", 1)


def run(module, *arguments):
    """In this process, which has already paid for importing torch."""
    done = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_generate_writes_marked_windows_and_a_report(manifest, tmp_path):
    done = run(generate, manifest, "--out", tmp_path, "--steps", 2, "--per-class", 4, "--json")

    rows = json.loads(done.stdout)["classes"]
    assert len(rows) == 6
    assert all((row["real"], row["generated"]) == (3, 4) for row in rows)
    assert all(0.5 < row["rms"] < 2 for row in rows if row["kind"] == "vibration")
    assert "ultrasound generator" in done.stderr
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 1
    assert "Simulated data" in page
    assert MARKUP not in page
    assert "&lt;b&gt;arc$" in page
    with np.load(tmp_path / "generated.npz") as stored:
        assert stored["generated"]
        assert stored["flux"].shape == (8, 3, 2048)
        assert set(stored["vibration_labels"]) == {"normal", MARKUP}
    options = ReadOptions((Signal(Kind.VIBRATION),), line_hz=50.0, rate_hz=12_800.0)
    with pytest.raises(BadInputError):
        open_recording(tmp_path / "generated.npz", options)


def test_the_papers_generator_runs_on_a_single_window_a_class(manifest, tmp_path, monkeypatch):
    monkeypatch.setitem(
        generate.DESIGNS, "paper", replace(generate.DESIGNS["paper"], batch=2, sampling_steps=3)
    )
    choices = "--preset paper --steps 1 --per-class 1 --windows-per-class 1 --signal vibration"

    done = run(generate, manifest, "--out", tmp_path, *choices.split())

    assert "normal   vibration" in done.stdout
    assert "nan" not in done.stdout


def test_a_folder_that_cannot_be_written_is_named(manifest, tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(BadInputError, match="file/out cannot be written"):
        run(generate, manifest, "--out", tmp_path / "file" / "out")


def test_train_adds_generated_windows_and_no_test_takes_them(
    manifest, examples, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(oversampling, "FILLED_CLASS", 8)
    choices = "--arch convnext --augment diffusion --windows-per-class 2 --signal vibration --json"

    done = run(
        train, manifest, "--out", tmp_path, "--steps", 4, "--generator-steps", 2, *choices.split()
    )

    result = json.loads(done.stdout)
    assert (sum(result["windows"].values()), result["generated_windows"]) == (4, 12)
    assert result["settings"]["augment"] == "diffusion"
    with pytest.raises(ValueError, match="never tested on generated"):
        evaluate(Classifier(tmp_path), oversampling.fill_classes(examples, tiny, 0, tmp_path))


def test_generator_steps_without_diffusion_are_refused(manifest, tmp_path):
    with pytest.raises(BadInputError, match="--augment diffusion"):
        run(train, manifest, "--out", tmp_path, "--arch", "gaf", "--generator-steps", 5)


@pytest.mark.parametrize(
    ("settings", "rarest", "method"),
    [
        (Settings("convnext"), 4, "varied"),
        (Settings("convnext"), 5, "classic"),
        (Settings("convnext", augment="classic"), 2, "classic"),
        (Settings("convnext", "paper"), 2, "none"),
        (Settings("gaf"), 2, "classic"),
    ],
)
def test_varied_is_the_default_only_for_a_convnext_with_few_windows(settings, rarest, method):
    assert settings.suited_to(rarest).augmentation == method


def test_a_bundle_of_scarce_data_records_what_it_took(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(augmentation, "FILLED_CLASS", 6)
    flux = [
        replace(one, window=replace(one.window, signals={Kind.FLUX: one.window.signals[Kind.FLUX]}))
        for one in examples
    ]

    made = pipeline.train(flux, Settings("convnext", steps=4), tmp_path).provenance

    assert (made.settings["augment"], made.generated_windows) == ("varied", 6)


@pytest.mark.parametrize("name", ["report.html", "generated.npz"])
def test_generate_leaves_a_users_files_alone(manifest, tmp_path, name):
    (tmp_path / name).write_text("mine")

    with pytest.raises(BadInputError, match="no earlier output"):
        run(generate, manifest, "--out", tmp_path, "--steps", 1)

    assert (tmp_path / name).read_text() == "mine"


def test_generate_takes_sound_and_current_and_can_run_again(tmp_path):
    choices = "--family modal --microphone --current --units 2 --labels normal,arc --per-label 1"
    run(simulate, "--out", tmp_path / "corpus", *choices.split())
    arguments = tmp_path / "corpus/manifest.csv", "--out", tmp_path, "--steps", 1, "--per-class", 2

    first, again = (json.loads(run(generate, *arguments, "--json").stdout) for _ in range(2))

    assert {row["kind"] for row in first["classes"]} == {"sound", "current"}
    assert all(0.5 < row["rms"] < 2 for row in first["classes"])
    assert again == first
