from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Kind
from coilwatch_lab.augmentation import FILLED_CLASS, augment
from coilwatch_lab.crossvalidation import group_splits
from coilwatch_lab.examples import cap_classes
from coilwatch_lab.training.folds import assign_folds, inner_folds


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("abc")), min_size=1))
def test_a_group_is_never_split_and_no_fold_is_empty(windows):
    groups, labels = zip(*windows, strict=True)

    folds = assign_folds(groups, labels)

    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))


def test_groups_of_one_class_each_are_spread_over_the_folds():
    labels = list("ababababab")

    assert len(set(zip(assign_folds(range(10), labels), labels, strict=True))) == 10


def test_a_copy_is_never_tested_nor_fitted_while_its_original_is(tones):
    examples = tones()
    examples += augment(examples, "classic", 0.05, seed=0)
    groups = np.array([example.group for example in examples])
    generated = np.array([example.generated for example in examples])

    folds = inner_folds(examples)

    assert (folds.by, len(folds.splits)) == ("group", 3)
    for fit, test in folds.splits:
        assert not set(groups[fit]) & set(groups[test])
        assert generated[fit].any()
        assert not generated[test].any()
    with pytest.raises(ValueError, match="inside each fold"):
        group_splits(examples)


def test_too_few_groups_fall_back_to_recordings_and_say_so(tones, caplog):
    one_group = [replace(example, group="site") for example in tones()]

    assert inner_folds(one_group).by == "recording"
    assert "leaves out a recording" in caplog.text
    assert inner_folds(tones(groups=[0])).by == "half of a recording"
    with pytest.raises(BadInputError, match="single window"):
        inner_folds(tones(groups=[0])[::3])
    with pytest.raises(BadInputError, match="group 'site'"):
        group_splits(one_group)


def test_a_class_of_one_group_is_always_learnt(tones):
    examples = tones(labels=["normal", "loose"]) + tones(groups=[1], labels=["worn"])
    worn = np.array([example.label == "worn" for example in examples])

    for fit, test in inner_folds(examples).splits:
        assert fit[worn].all()
        assert not test[worn].any()


def test_a_cap_draws_on_every_group_and_spares_generated_windows(tones):
    copies = augment(tones(), "noise", 0.05, seed=0)

    kept = cap_classes(tones() + copies, 3, seed=0)

    real = Counter((one.label, one.group) for one in kept if not one.generated)
    assert (len(real), set(real.values())) == (9, {1})
    assert len(kept) == 9 + len(copies)


def test_noise_fills_each_class_at_the_stated_level(tones):
    examples = tones()

    copies = augment(examples, "noise", 0.3, seed=0)

    assert set(Counter(one.label for one in examples + copies).values()) == {FILLED_CLASS}
    original, copy = (some[0].window.signals[Kind.VIBRATION] for some in (examples, copies))
    assert (copy - original).std() / original.std() == pytest.approx(0.3, rel=0.1)
    assert augment(examples, "none", 0.3, seed=0) == []
