"""Outages, backfill, and clocks that stop or step: none spoils a window or hides one."""

from dataclasses import replace

from coilwatch.signals.sources import Kind
from tests.windowing.partition import NOW_NS, Partition, S, blocks_of, noise


def test_an_outage_in_the_middle_of_a_capture_spoils_no_window():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks[:2])
    partition.append(blocks[2:], at_s=3600)

    assert [window.defects for window in partition.windows] == [{}]


def test_a_busy_partition_still_closes_the_window_of_a_silent_source():
    partition = Partition()
    partition.append(blocks_of(noise(0.2))[:2])
    for at_s in range(1, 12):
        assert not [window for window in partition.windows if window.asset == "T1"]
        partition.append(blocks_of(noise(0.2), f"other {at_s}"), at_s)

    assert [bool(w.defects) for w in partition.windows if w.asset == "T1"] == [True]


def test_a_sender_with_a_stopped_clock_and_one_capture_id_has_each_capture_cut_once():
    partition, capture = Partition(), noise(0.2).capture("T1", NOW_NS)
    bursts = [
        [replace(block, capture=capture) for block in blocks_of(noise(0.2, seed=seed))]
        for seed in range(4)
    ]
    for blocks in (bursts[0], bursts[0], bursts[1], bursts[2], bursts[1], bursts[0], bursts[3]):
        partition.append(blocks[:2])
        partition.kill_and_restart()
        partition.append(blocks[2:])

    assert len({window.id for window in partition.windows}) == 4
    assert [window.defects for window in partition.windows] == [{}] * 4


def test_a_senders_clock_that_steps_back_by_years_loses_no_capture():
    partition = Partition()
    for origin_ns in (NOW_NS, NOW_NS - 10**9 * S, NOW_NS - S):
        partition.append(blocks_of(noise(0.2), origin_ns=origin_ns))

    assert [window.defects for window in partition.windows] == [{}] * 3


def test_a_brokers_clock_that_steps_back_does_not_hold_a_window_for_as_long():
    partition = Partition()
    partition.append((b for b in blocks_of(noise(0.2)) if b.kind is not Kind.FLUX), at_s=3600)
    partition.append(blocks_of(noise(0.2), "T2"), at_s=0)
    partition.tick(until_s=11)

    assert [window.asset for window in partition.windows] == ["T2", "T1"]


def test_an_asset_behind_its_backfill_is_waited_for_while_others_pass():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks[:2])
    partition.tick(until_s=60, delayed=[b"T1"])
    partition.append(blocks_of(noise(0.2), "T2"), at_s=60)
    partition.append(blocks[2:], at_s=1)

    assert [(w.asset, w.defects) for w in partition.windows] == [("T2", {}), ("T1", {})]
