import json

import pytest
import soundfile

from coilwatch.signals.sources import Kind

TRAIN = "--arch", "gaf", "--head", "logistic", "--steps", 20, "--signal", "vibration"
TWO_GROUPS = [(300, "normal", "a"), (900, "loose", "a"), (300, "normal", "b"), (900, "loose", "b")]


@pytest.fixture(scope="module")
def listed(tone):
    """Write a recording for each (pitch, label, group, how), and their manifest."""

    def write(folder, rows):
        lines = ["path,label,group"]
        for seed, (hz, label, group, *how) in enumerate(rows):
            track = tone(hz, seed, **dict(how)).tracks[Kind.VIBRATION]
            soundfile.write(folder / f"{seed}.wav", track.read(0, track.length).T, 8000, "FLOAT")
            lines.append(f"{seed}.wav,{label},{group}")
        (folder / "manifest.csv").write_text("\n".join(lines))
        return folder / "manifest.csv"

    return write


@pytest.fixture(scope="module")
def trained(coilwatch, listed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    flags = "--out", folder / "gaf", "--line-hz", 60, "--report", folder / "folds.html", "--json"
    return folder, json.loads(coilwatch("train", listed(folder, TWO_GROUPS), *TRAIN, *flags).stdout)


def test_train_reports_its_cross_validation(trained):
    folder, result = trained

    assert result["labels"] == ["normal", "loose"]
    assert result["cross_validation"]["accuracy_by_group"] == {"a": 1, "b": 1}
    assert "loose" in (folder / "folds.html").read_text()


def test_evaluate_needs_no_flag_that_training_had(coilwatch, listed, trained, tmp_path):
    rows = [(900, "loose", "c"), (300, "normal", "c"), (2100, "worn", "c"), (900, "normal", "c")]

    done = coilwatch("evaluate", listed(tmp_path, rows), "--model", trained[0], "--json")

    scores = json.loads(done.stdout)
    assert (scores["windows"], scores["accuracy"], scores["unknown_share"]) == (12, 0.5, 0.25)
    assert scores["wrong_fault_share"] == 0.25
    assert not scores["simulated"]
    assert "60 Hz" in done.stderr


def test_diagnose_gives_a_line_for_each_recording(coilwatch, trained):
    files = [trained[0] / "0.wav", trained[0] / "1.wav"]

    done = coilwatch("diagnose", *files, "--model", trained[0] / "gaf", "--json")

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["file"], line["windows"]) for line in lines] == [(str(f), 3) for f in files]
    verdicts = [line["verdicts"][0] for line in lines]
    assert [(one["model"], one["label"]) for one in verdicts] == [
        ("gaf", "normal"),
        ("gaf", "loose"),
    ]
    assert all(0.7 < one["confidence"] < 1 for one in verdicts)


def test_simulated_scores_are_marked_as_such(coilwatch, tmp_path):
    coilwatch("simulate", "--out", tmp_path / "units", "--units", 1, "--per-label", 1)

    done = coilwatch("evaluate", tmp_path / "units/manifest.csv", "--json")

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(one["model"], one["simulated"]) for one in lines] == [
        ("gaf", True),
        ("convnext", True),
    ]


def test_evaluate_refuses_a_layout_that_no_model_takes(coilwatch, listed, trained, tmp_path):
    manifest = listed(tmp_path, [(300, "normal", "c", ("channels", 2))])

    done = coilwatch("evaluate", manifest, "--model", trained[0], status=2)

    assert "takes vibration with 1 channel" in done.stderr


def test_evaluate_does_not_blame_the_layout_for_unreadable_files(coilwatch, listed, tmp_path):
    manifest = listed(tmp_path, [(300, "normal", "c")])
    (tmp_path / "0.wav").write_bytes(b"RIFF")

    done = coilwatch("evaluate", manifest, status=2)

    assert done.stderr.endswith("no recording could be read\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TWO_GROUPS[::2], "row 2 (0.wav) and every other recording have the label 'normal'"),
        ([*TWO_GROUPS, (900, "loose", "c", ("channels", 3))], "row 6 (4.wav) has 3 vibration"),
        ([*TWO_GROUPS, (900, "loose", "c", ("seconds", 0.1))], "row 6: "),
        ([*TWO_GROUPS, (900, "unknown", "c")], "row 6 (4.wav): 'unknown' is a verdict"),
    ],
)
def test_a_bad_manifest_is_refused_before_training(coilwatch, listed, tmp_path, rows, message):
    done = coilwatch("train", listed(tmp_path, rows), *TRAIN, "--out", tmp_path / "out", status=2)

    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_model_that_knows_no_healthy_state_is_not_served(coilwatch, listed, tmp_path):
    rows = [(hz, label.replace("normal", "Fine"), group) for hz, label, group in TWO_GROUPS]

    trained = coilwatch("train", listed(tmp_path, rows), *TRAIN, "--out", tmp_path / "out")
    served = coilwatch("serve", "inference", "--model", tmp_path / "out", status=2)

    assert "no label `normal`" in trained.stderr
    assert "alarms on healthy" in served.stderr


def test_diagnose_says_why_a_model_does_not_apply(coilwatch, listed, trained, tmp_path):
    listed(tmp_path, [(300, "normal", "c", ("channels", 3))])

    done = coilwatch("diagnose", tmp_path / "0.wav", "--model", trained[0])

    assert "3 of vibration, and it takes 1 of vibration" in done.stdout


@pytest.mark.parametrize("name", ["manifest.csv", "0.wav", "notes.txt"])
def test_a_report_never_replaces_a_users_file(coilwatch, listed, tmp_path, name):
    manifest = listed(tmp_path, TWO_GROUPS)
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / name).read_bytes()

    coilwatch("train", manifest, *TRAIN, "--out", tmp_path, "--report", tmp_path / name, status=2)

    assert (tmp_path / name).read_bytes() == before


def test_a_name_that_no_service_could_have_is_refused(coilwatch, listed, tmp_path):
    flags = "--out", tmp_path / "out", "--name", "Bay 3"

    done = coilwatch("train", listed(tmp_path, TWO_GROUPS), *TRAIN, *flags, status=2)

    assert "cannot be called 'Bay 3'" in done.stderr
