import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from coilwatch_lab.diffusion.process import cosine_process

POINTS = 16
CLEAN = 2 * torch.sin(torch.arange(POINTS, dtype=torch.float64)) + 1


def chain(process, x, steps, random):
    """The paper's equation 7 as written: convolve the spectrum, go back, add noise."""
    kernel = np.fft.fft(process.window.numpy()) / POINTS
    convolution = np.stack([np.roll(kernel, shift) for shift in range(POINTS)])
    for step in steps:
        alpha = process.alphas[step].item()
        blurred = np.fft.ifft(np.fft.fft(x) @ convolution).real
        x = alpha**0.5 * blurred + (1 - alpha) ** 0.5 * random.standard_normal(x.shape)
    return x


@pytest.mark.parametrize("step", [1, 7, 20])
def test_the_closed_form_agrees_with_the_chain_in_mean_and_variance(step):
    process = cosine_process(blur=4, steps=20, points=POINTS)
    clean = CLEAN.expand(10_000, 1, POINTS)

    stepped = chain(process, clean[:, 0].numpy(), range(1, step + 1), np.random.default_rng(0))
    noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    jumped = process.corrupt(clean, torch.tensor([step]), noise)[:, 0].numpy()

    for drawn in stepped, jumped:
        assert drawn.mean(axis=0) == pytest.approx(process.gains[step] * CLEAN, abs=0.04)
        assert drawn.var(axis=0) == pytest.approx(process.variances[step], rel=0.06)


def test_the_blur_fades_the_edges_and_spares_the_centre():
    blurred, plain = (cosine_process(blur, points=17) for blur in (4, 0))

    share = blurred.gains[-1] / plain.gains[-1]

    assert share[[0, 8, 16]].tolist() == pytest.approx([np.exp(-2), 1, np.exp(-2)])


def test_without_blur_it_is_ddpm_under_the_cosine_schedule():
    process = cosine_process(blur=0, points=1)
    left = np.cos((np.arange(1000) / 1000 + 0.008) / 1.008 * np.pi / 2) ** 2
    left /= left[0]

    assert process.gains[:-1, 0].numpy() == pytest.approx(np.sqrt(left))
    assert process.variances[:-1, 0].numpy() == pytest.approx(1 - left)
    for t in 1, 2, 500, 999:
        beta = 1 - left[t] / left[t - 1]
        of_ho_et_al = [
            np.sqrt(1 - beta) * (1 - left[t - 1]) / (1 - left[t]),
            np.sqrt(left[t - 1]) * beta / (1 - left[t]),
            beta * (1 - left[t - 1]) / (1 - left[t]),
        ]
        assert [part.item() for part in process.posterior(t, t - 1)] == pytest.approx(of_ho_et_al)


@given(
    blur=st.floats(0, 20), stops=st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True)
)
def test_a_jump_back_lands_on_the_forward_process(blur, stops):
    process = cosine_process(blur, steps=30, points=POINTS)
    earlier, step = sorted(stops)

    of_noisy, of_clean, variance = process.posterior(step, earlier)

    assert torch.allclose(of_noisy * process.gains[step] + of_clean, process.gains[earlier])
    assert torch.allclose(
        of_noisy**2 * process.variances[step] + variance, process.variances[earlier]
    )


@pytest.mark.parametrize("blur", [0, 4])
@pytest.mark.parametrize(("jumps", "doubts"), [(3, True), (12, True), (300, False)])
def test_an_exact_denoiser_recovers_a_known_gaussian(blur, jumps, doubts):
    process = cosine_process(blur, points=POINTS)
    mean, variance = CLEAN.float(), torch.linspace(0.25, 4, POINTS)

    def exact(x, step):
        gain, noise = process.gains[step].float(), process.variances[step].float()
        doubt = 1 / (1 / variance + gain**2 / noise)
        return doubt * (mean / variance + gain * x / noise), doubt * doubts

    drawn = process.sample(exact, (6000, POINTS), jumps, torch.Generator().manual_seed(0))

    assert drawn.mean(dim=0).numpy() == pytest.approx(mean.numpy(), abs=0.1)
    assert drawn.var(dim=0).numpy() == pytest.approx(variance.numpy(), rel=0.08)
