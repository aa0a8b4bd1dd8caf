from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from coilwatch.signals.sources import Kind
from coilwatch_lab.diffusion import pretraining
from coilwatch_lab.diffusion.designs import DESIGNS, HUM_WEIGHTS
from coilwatch_lab.diffusion.generator import stack
from coilwatch_lab.diffusion.hum import PRETRAINING
from coilwatch_lab.diffusion.oversampling import generate
from coilwatch_lab.diffusion.profiles import impose, profile
from coilwatch_lab.examples import Example
from coilwatch_lab.simulator.wide.corpus import wide_corpus
from coilwatch_lab.simulator.wide.sensors import SensorSet

DEFAULT = DESIGNS["default"]


@pytest.fixture(scope="module")
def healthy():
    """Four windows of a unit from the family that the generator never saw."""
    sensors = SensorSet("single", 12_800.0)
    return [
        Example(next(one.recording.windows()), one.label, one.group, one.recording.name)
        for one in wide_corpus(
            [1], ["normal"], family="multipath", per_label=4, event_share=0, sensors=sensors
        )
    ]


def changed(example, change, **fields):
    signals = {kind: change(signal) for kind, signal in example.window.signals.items()}
    return replace(example, window=replace(example.window, signals=signals), **fields)


def hum(real, label, folder, design=DEFAULT, count=24, held_out=()):
    return stack(Kind.VIBRATION, generate(real, {label: count}, design, 0, folder, held_out))


def test_a_window_takes_on_the_profile_that_is_imposed(healthy):
    waves = stack(Kind.VIBRATION, healthy)
    wanted = profile(waves)
    wanted[:, 0, 2] += np.log(3)

    made = profile(impose(wanted, waves))

    assert made[:, 0, 2] == pytest.approx(wanted[:, 0, 2], abs=0.05)
    assert np.median(np.abs(made - wanted)) < 0.05


def test_the_shipped_weights_show_a_fault_on_a_unit_that_never_had_it(healthy, tmp_path):
    usual = profile(stack(Kind.VIBRATION, healthy)).mean(axis=0)

    normal, bolts = (
        np.median(profile(hum(healthy, label, tmp_path)) - usual, axis=0)
        for label in ("normal", "loose_bolts")
    )

    assert np.abs(normal[:2, 1:60]).mean() < 0.2
    assert bolts[1, 16:100].mean() > 0.5, "the rattle raises the noise"
    assert bolts[0, 3:11:2].mean() > bolts[0, 2:10:2].mean() + 0.7, "odd harmonics grow"


@pytest.mark.parametrize("size", [1e-5, 1e4])
def test_the_unit_of_measurement_only_scales_what_is_generated(healthy, tmp_path, size):
    scaled = [changed(one, lambda signal: signal * np.float32(size)) for one in healthy]

    plain, made = (hum(real, "loose_core", tmp_path, count=2) for real in (healthy, scaled))

    assert np.std(made / size - plain) < 0.01 * np.std(plain)


def test_a_class_that_the_simulator_lacks_varies_about_its_own_windows(healthy, tmp_path):
    loud = [changed(one, lambda signal: 10 * signal, label="fan_bearing") for one in healthy]

    made = hum([*healthy, *loud], "fan_bearing", tmp_path)

    assert np.median(made.std(axis=2)) == pytest.approx(stack(Kind.VIBRATION, loud).std(), rel=0.4)


def test_held_out_windows_reach_neither_the_reference_nor_the_adaptation(healthy, tmp_path):
    def made(last, steps):
        design = replace(DEFAULT, adaptation_steps=steps)
        windows = generate([*healthy[:3], last], {"normal": 4}, design, 0, tmp_path, {last})
        return stack(Kind.VIBRATION, [one for one in windows if one.recording != last.recording])

    adapted = made(healthy[3], steps=2)

    assert np.array_equal(adapted, made(changed(healthy[3], lambda signal: 3 * signal), steps=2))
    assert not np.array_equal(adapted, made(healthy[3], steps=0))


def test_a_fault_is_not_shown_on_a_healthy_window_that_has_other_sources(examples, tiny, tmp_path):
    made = generate(examples, {"arc": 6}, tiny, 0, tmp_path)

    arcing = {one.recording for one in examples if one.label == "arc"}
    assert {one.recording for one in made} == arcing


def test_pretraining_writes_weights_that_can_replace_the_shipped_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "PRETRAINING", replace(PRETRAINING, batch=4))

    done = CliRunner().invoke(pretraining.main, [str(tmp_path), "--units", "1", "--steps", "2"])

    assert done.exit_code == 0, done.output
    new, shipped = (
        {name: (one.shape, one.dtype) for name, one in torch.load(path).items()}
        for path in (tmp_path / HUM_WEIGHTS.name, HUM_WEIGHTS)
    )
    assert new == shipped
