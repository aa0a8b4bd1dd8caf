import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from benchmarks.peers import bands, methods, networks, sets, table, training
from benchmarks.peers.__main__ import main
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import Layout

TURNS = 2 * np.pi * CYCLES * np.arange(POINTS) / POINTS


@pytest.fixture(scope="module")
def examples():
    layout = Layout(flux=False, ultrasound=False)
    return [
        Example(window, one.label, one.group, one.recording.name)
        for one in corpus(range(6), ["normal", "loose_bolts"], per_label=1, layout=layout)
        for window in one.recording.windows()
    ]


def tones(harmonics, seed):
    random = np.random.default_rng(seed)
    waves = np.sin(np.outer(harmonics, TURNS) + random.uniform(0, 7, (len(harmonics), 1)))
    return (waves + random.normal(0, 0.3, waves.shape))[:, None].astype(np.float32)


@pytest.mark.parametrize("family", ["lda", *networks.BODIES])
def test_every_peer_learns_to_tell_two_tones_apart(family):
    labels = np.array(["low", "high"] * 8)
    fold = sets.Fold(Kind.VIBRATION, tones([2, 30] * 8, 0), labels, tones([30, 2, 2, 30], 1))

    named = bands.classify(fold) if family == "lda" else training.classify(fold, family, steps=30)

    assert named.tolist() == ["high", "low", "low", "high"]


def test_line_phasors_do_not_depend_on_where_the_window_starts():
    currents = np.array([[size * np.cos(TURNS - lag) for size, lag in [(1, 0), (2, 2), (3, 4)]]])

    found = bands.line_phasors(np.roll(currents, 77, axis=2))[0]

    assert found[:3] / found[0] == pytest.approx([1, 2, 3], abs=1e-3)
    assert found[3:] == pytest.approx([*np.cos([2, 4]), *-np.sin([2, 4])], abs=1e-3)


def test_a_temporal_block_cannot_see_the_future():
    block, series = networks.TemporalBlock(4, dilation=2).eval(), torch.rand(1, 4, 20)
    changed = torch.cat([series[..., :10], series[..., 10:] + 1], dim=2)

    assert torch.allclose(block(series)[..., :10], block(changed)[..., :10])
    assert not torch.allclose(block(series)[..., 10:], block(changed)[..., 10:])


def test_each_group_is_left_out_alone_and_whole(examples):
    found = sets.folds(examples)

    assert [{one.group for one in test} for _, test in found] == [
        {f"unit-00{unit}"} for unit in range(6)
    ]
    for fold, _ in found:
        assert len(fold.training) + len(fold.test) == len(examples)
        assert not {one.tobytes() for one in fold.training} & {one.tobytes() for one in fold.test}


def test_a_run_resumes_and_other_windows_start_afresh(examples, tmp_path, capsys):
    run = methods.Run(tmp_path, 20, Path("unused"))
    whole = methods.score("lda", "made", examples, run)
    next(tmp_path.rglob("*.json")).unlink()
    capsys.readouterr()

    assert methods.score("lda", "made", examples, run).accuracy == whole.accuracy
    assert capsys.readouterr().err.count("leaving out") == 1
    methods.score("lda", "made", examples[1:], run)
    assert capsys.readouterr().err.count("leaving out") == 6


@pytest.mark.parametrize(("recordings", "verdict"), [(50, "within"), (200, "BEYOND")])
def test_the_margin_is_a_point_or_one_recording(recordings, verdict):
    best = methods.Score(1000, recordings, 0.95, cpu_s=3)
    scores = {
        "convnext": {"set": replace(best, accuracy=0.935, cpu_s=None)},
        "gaf": {"set": replace(best, accuracy=1)},
        "lda": {"set": replace(best, accuracy=0.9)},
        "cnn": {"set": best},
    }

    (line,) = table.margins(scores)

    assert f"-1.5 points from cnn, {verdict}" in line
    assert "| cnn | 0.950 | 0.950 | 3 |" in table.as_table(scores)


def test_without_aeon_the_command_says_how_to_get_it(tmp_path):
    done = CliRunner().invoke(main, [str(tmp_path), "--aeon-python", str(tmp_path / "python")])

    assert done.exit_code == 2
    assert "pip install aeon" in done.stderr


def test_the_classical_peer_is_strong_on_the_real_sets(recordings, tmp_path):
    arguments = [str(recordings), "--method", "lda", "--cache", str(tmp_path), "--json"]

    scores = json.loads(CliRunner().invoke(main, arguments).stdout)["lda"]

    assert [one["windows"] for one in scores.values()] == [810, 455, 86]
    assert min(one["accuracy"] for one in scores.values()) > 0.9
