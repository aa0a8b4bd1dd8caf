"""Bytes that a service keeps in a temporary file."""

import copy
import errno
import os

from hypothesis import given
from hypothesis import strategies as st

from coilwatch.baseline.detector import Baseline, OperatingReadings
from coilwatch.baseline.reference import reference_of
from coilwatch.features.condition_indicators import measure
from coilwatch.storage import scratch
from coilwatch.storage.scratch import ScratchFile
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.transformers import healthy_baseline


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3000))))
def test_each_value_stays_whole_while_others_come_and_go(changes):
    file, kept, wanted = ScratchFile(), {}, {}
    for turn, (key, size) in enumerate(changes):
        wanted[key] = bytes([turn % 256]) * size
        kept[key] = file.keep(wanted[key])

        assert {key: bytes(value) for key, value in kept.items()} == wanted


def test_a_value_that_is_replaced_for_ever_takes_no_more_room():
    file, starts = ScratchFile(), set()
    for _ in range(100):
        kept = file.keep(bytes(5000))
        starts.add(kept.start)

    assert len(starts) == 2


def test_a_value_that_grows_leaves_little_behind():
    file = ScratchFile()
    for size in range(600, 16_000, 200):
        kept = file.keep(bytes(size))

    assert kept.start < 3 * 16_384


def test_a_copy_outlives_its_original():
    file = ScratchFile()
    copied = copy.deepcopy(file.keep(b"a" * 5000))
    other = file.keep(b"b" * 5000)

    assert (bytes(copied), bytes(other)) == (b"a" * 5000, b"b" * 5000)


def test_a_full_disk_loses_nothing(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "full")

    for write in (refuse, lambda *_: 100):
        monkeypatch.setattr(os, "pwrite", write)
        assert bytes(ScratchFile().keep(b"a" * 5000)) == b"a" * 5000


def test_an_offloaded_baseline_judges_and_is_stored_as_one_in_memory(monkeypatch):
    unit = make_unit(0)
    stored = healthy_baseline(unit).watch.to_bytes()
    window = next(record(unit, State("loose_winding"), 0.2, 0).windows())

    def results():
        baseline, indicators = Baseline.from_bytes(stored), measure(window)
        tables = reference_of(baseline, window.capture, indicators).values()
        said = baseline.judge(indicators, OperatingReadings())
        is_in_memory = all(isinstance(r.samples.mantissas, bytes) for r in baseline.reservoirs)
        return is_in_memory, said, [one.tobytes() for one in tables], baseline.to_bytes()

    before = results()
    monkeypatch.setattr(scratch, "_of_the_process", ScratchFile())
    after = results()

    assert (before[0], after[0]) == (True, False)
    assert after[1:] == before[1:]
