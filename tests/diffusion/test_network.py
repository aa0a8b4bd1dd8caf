from dataclasses import replace

import numpy as np
import pytest
import torch

from coilwatch_lab.diffusion import fitting
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.diffusion.designs import DESIGNS
from coilwatch_lab.training import checkpoints


def fitted(signals, labels, design, path):
    torch.manual_seed(0)
    denoiser = Denoiser(design, channels=1, classes=2, peak=15)
    fitting.fit(denoiser, fitting.TrainingSet(signals, labels, signals[:, :0]), 0, path, "")
    return denoiser


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_both_presets_have_seven_levels_and_keep_the_shape(design):
    network = Denoiser(design, channels=3, classes=2, peak=5).network
    noisy, levels = torch.randn(2, 3, 2048), torch.rand(2, 1, 2048)

    prediction, _ = network(noisy, levels, torch.tensor([0, 1]), noisy[:, :0])

    assert (len(network.down), len(network.up), max(design.widths)) == (7, 7, 128)
    assert prediction.shape == (2, 3, 2048)


@pytest.mark.parametrize("target", ["velocity", "noise"])
def test_a_perfect_prediction_costs_nothing_and_gives_back_the_signal(tiny, target):
    denoiser = Denoiser(replace(tiny, target=target), channels=1, classes=1, peak=10)
    clean, noise = torch.randn(2, 1, 1, 2048, generator=torch.Generator().manual_seed(0))
    step, label = torch.tensor([600]), torch.tensor([0])

    def perfect(noisy, level, labels, references):
        velocity = (1 - level**2).sqrt() * noise - level * clean
        return noise if target == "noise" else velocity, torch.ones_like(noise)

    denoiser.network.forward = perfect
    mean, _ = denoiser.estimate(
        denoiser.process.corrupt(clean, step, noise), 600, label, clean[:, :0]
    )

    assert torch.allclose(mean, clean, atol=1e-4)
    assert denoiser.loss(clean, label, clean[:, :0], step, noise).item() == pytest.approx(
        0, abs=1e-6
    )


def test_it_learns_which_class_knocks_and_keeps_the_edges_loud(tiny, knocks, tmp_path):
    steady = np.random.default_rng(1).standard_normal((4, 1, 2048), np.float32)
    design = replace(
        tiny, widths=(16,) * 2, steps=200, batch=6, learning_rate=0.01, sampling_steps=12
    )
    signals, labels = np.concatenate([steady, knocks(4)]), np.repeat([0, 1], 4)

    denoiser = fitted(signals, labels, design, tmp_path / "a")
    drawn = denoiser.sample(
        torch.tensor([0, 1]).repeat(16), torch.empty(32, 0, 2048), torch.Generator().manual_seed(0)
    )

    quiet, knocking = ((one**4).mean() / one.var() ** 2 for one in (drawn[::2], drawn[1::2]))
    assert quiet < 4 < 5 < knocking
    for part in drawn[..., :256], drawn[..., 896:1152], drawn[..., -256:]:
        assert part.std().item() == pytest.approx(1, rel=0.2)


def test_an_interrupted_fit_resumes_to_the_very_same_weights(tiny, knocks, tmp_path, monkeypatch):
    arguments = knocks(2), np.array([0, 1]), replace(tiny, steps=4)
    unbroken = fitted(*arguments, tmp_path / "unbroken.pt")
    steps, draw = [], fitting._draw

    def failing_once(*given):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return draw(*given)

    monkeypatch.setattr(checkpoints, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(fitting, "_draw", failing_once)
    with pytest.raises(KeyboardInterrupt):
        fitted(*arguments, tmp_path / "broken.pt")
    resumed = fitted(*arguments, tmp_path / "broken.pt")

    assert len(steps) == 5
    assert all(map(torch.equal, resumed.parameters(), unbroken.parameters()))
