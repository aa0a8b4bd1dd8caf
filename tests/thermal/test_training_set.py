import tracemalloc

import numpy as np

from coilwatch.storage import scratch
from coilwatch.thermal.sampling import HOUR_NS, Sample
from coilwatch.thermal.training_set import TrainingSet

TWO_WEEKS = 14 * 144


def logged():
    random, training = np.random.default_rng(0), TrainingSet()
    degrees = random.normal(80, 15, (TWO_WEEKS, 3)).round(1)
    for row, (a, b, c) in enumerate(degrees.tolist()):
        training.add(Sample(row * HOUR_NS // 6, {"A": a, "B": b, "C": c}, load_pu=0.6))
    return training, degrees.astype("f4")


def test_it_is_stored_without_loss_in_half_the_room_of_its_columns():
    training, degrees = logged()

    stored = training.to_bytes()

    read = TrainingSet.from_bytes(stored)
    assert np.array_equal([read.probe(place) for place in "ABC"], degrees.T)
    assert np.isnan(read.input("i1")).all()
    assert len(stored) < 4 * TWO_WEEKS * (len(read.inputs) + len(read.probes)) / 2


def test_a_service_holds_little_of_it_in_memory(monkeypatch):
    stored = logged()[0].to_bytes()
    monkeypatch.setattr(scratch, "_of_the_process", scratch.ScratchFile())

    tracemalloc.start()
    training = TrainingSet.from_bytes(stored)
    training.add(Sample(TWO_WEEKS * HOUR_NS // 6, {"A": 71.5}))
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert held_bytes < 8_000
    assert (len(training.probe("A")), training.probe("A")[-1]) == (TWO_WEEKS + 1, 71.5)
