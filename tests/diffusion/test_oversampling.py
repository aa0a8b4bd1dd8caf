from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Channel, Kind
from coilwatch_lab.crossvalidation import group_splits
from coilwatch_lab.diffusion import generator, oversampling
from coilwatch_lab.diffusion.oversampling import fill_classes, generate
from coilwatch_lab.diffusion.sinusoids import new_sinusoids
from coilwatch_lab.training.folds import inner_folds


@pytest.fixture(autouse=True)
def small_classes(monkeypatch):
    monkeypatch.setattr(oversampling, "FILLED_CLASS", 8)


def keeping(example, *kinds):
    signals = {kind: example.window.signals[kind] for kind in kinds}
    return replace(example, window=replace(example.window, signals=signals))


def phasors(flux):
    return np.fft.rfft(flux)[:, 8]


def test_every_class_is_filled_with_marked_windows_of_all_sources(examples, tiny, tmp_path):
    made = fill_classes(examples, tiny, 0, tmp_path)

    assert Counter(one.label for one in made) == {"normal": 5, "arc": 5}
    for one in made:
        assert one.generated
        for kind, real in examples[0].window.signals.items():
            assert one.window.signals[kind].shape == real.shape
            assert np.isfinite(one.window.signals[kind]).all()


def test_a_common_class_is_generated_too_and_the_rare_one_matches_it(examples, tiny, tmp_path):
    lopsided = [keeping(one, Kind.VIBRATION) for one in [*examples, *examples[::2] * 3]]

    made = fill_classes(lopsided, tiny, 0, tmp_path)

    assert Counter(one.label for one in made) == {"normal": 12, "arc": 21}


def test_the_validation_windows_leave_no_trace_in_what_is_trained_on(examples, tiny, tmp_path):
    validation = inner_folds(examples).splits[0][1]
    altered = list(examples)
    for place in np.flatnonzero(validation):
        window = examples[place].window
        signals = {kind: 3 * signal[:, ::-1] for kind, signal in window.signals.items()}
        altered[place] = replace(examples[place], window=replace(window, signals=signals))

    def trained_on(real, folder):
        everything = [*real, *fill_classes(real, tiny, 0, folder)]
        splits = inner_folds(everything).splits
        assert not any(one.generated for _, test in splits for one in compress(everything, test))
        kept = [one for one in compress(everything, splits[0][0]) if one.generated]
        return np.stack([np.concatenate(list(one.window.signals.values())) for one in kept])

    assert np.array_equal(trained_on(examples, tmp_path / "a"), trained_on(altered, tmp_path / "b"))


def test_generated_windows_cannot_be_cross_validated(examples, tiny, tmp_path):
    with pytest.raises(ValueError, match="inside each fold"):
        group_splits([*examples, *fill_classes(examples, tiny, 0, tmp_path)])


def test_a_window_that_lacks_a_source_is_not_given_one(examples, tiny, tmp_path):
    some = [keeping(examples[0], Kind.FLUX), *examples[1:]]

    made = generate(some, {"normal": 3}, tiny, 0, tmp_path)

    assert sorted(len(one.window.signals) for one in made) == [1, 3, 3]


def test_a_second_call_trains_and_samples_nothing_again(examples, tiny, tmp_path, monkeypatch):
    tiny = replace(tiny, hum_weights=None)
    first = generate(examples, {"arc": 2}, tiny, 0, tmp_path)
    other_seed = generate(examples, {"arc": 2}, tiny, 1, tmp_path)
    monkeypatch.delattr("coilwatch_lab.diffusion.denoiser.Denoiser.loss")
    monkeypatch.delattr("coilwatch_lab.diffusion.denoiser.Denoiser.sample")

    second = generate(examples, {"arc": 2}, tiny, 0, tmp_path)

    a, b, c = (generator.stack(Kind.VIBRATION, made) for made in (first, second, other_seed))
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_one_window_a_class_is_refused_before_any_training(examples, tiny, tmp_path):
    with pytest.raises(BadInputError, match="at least two"):
        fill_classes(examples[:2], tiny, 0, tmp_path)

    assert not list(tmp_path.iterdir())


def test_flux_of_unknown_geometry_keeps_its_ratios_and_phases(examples):
    window = examples[0].window
    sources = [replace(s, channels=(Channel(),) * len(s.channels)) for s in window.capture.sources]
    capture = replace(window.capture, sources=tuple(sources))
    real, random = (
        replace(examples[0], window=replace(window, capture=capture)),
        np.random.default_rng(0),
    )

    changes = np.stack([phasors(new_sinusoids(Kind.FLUX, real, random)) for _ in range(50)])
    changes /= phasors(window.signals[Kind.FLUX])

    assert 0.01 < np.abs(changes / changes[:, :1] - 1).max() < 0.08
    assert np.abs(changes) == pytest.approx(1, abs=0.2)
    assert np.ptp(np.angle(changes[:, 0])) > 5


def test_flux_of_the_simulators_family_comes_from_other_units_and_loads(examples):
    random = np.random.default_rng(0)

    tops = [abs(phasors(new_sinusoids(Kind.FLUX, examples[0], random))[0]) for _ in range(12)]

    assert max(tops) > 2 * min(tops)
