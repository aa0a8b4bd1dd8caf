from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf
from coilwatch.signals.captures import Block
from coilwatch.signals.quality import Defect
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_windowing.aligner import BufferLimits
from tests.windowing.partition import NOW_NS, Partition, S, blocks_of, noise


def cut_anywhere(recording, capture, rng):
    """Return blocks of random sizes, with repeats and overlaps, in a random order."""
    blocks = []
    for kind, track in recording.tracks.items():
        last = int(capture.duration_s * track.source.rate_hz)
        cuts = sorted({0, track.length, *rng.integers(1, last, rng.integers(0, 12)).tolist()})
        spans = list(pairwise(cuts))
        spans += [spans[i] for i in rng.integers(0, len(spans), 3)]
        spans += [(start, min(track.length, start + 500)) for start in rng.integers(0, last, 2)]
        blocks += [Block(capture, kind, int(a), track.read(a, b)) for a, b in spans]
    return [blocks[i] for i in rng.permutation(len(blocks))]


@given(seed=st.integers(0, 2**32), line_hz=st.sampled_from([50, 60]), seconds=st.floats(0.21, 1))
def test_sizes_repeats_and_order_leave_the_windows_as_diagnose_cuts_them(seed, line_hz, seconds):
    rng, recording, partition = np.random.default_rng(seed), noise(seconds, line_hz), Partition()
    capture = recording.capture("T1", NOW_NS)
    blocks = cut_anywhere(recording, capture, rng)

    for block, at_s in zip(blocks, np.sort(rng.uniform(0, 9.9, len(blocks))), strict=True):
        partition.append([block], at_s)
    partition.tick(until_s=100)

    assert partition.values() == [
        protobuf.write_window_record(w) for w in recording.windows(capture)
    ]
    assert (partition.rewind, partition.processor.aligner.size_bytes) == (len(blocks), 0)


@given(seed=st.integers(0, 2**32))
def test_a_restart_at_any_record_changes_nothing_even_with_lost_and_bad_blocks(seed):
    rng, items = np.random.default_rng(seed), []
    for number, asset in enumerate(["T1", "T2", "T1"]):
        recording = noise(0.7, seed=number)
        blocks = cut_anywhere(recording, recording.capture(asset, NOW_NS + number * S), rng)
        items += [block for block in blocks if rng.random() > 0.1]
    items += [b"\xff junk", Reading("T2", NOW_NS, load_pu=0.5)]
    items = [items[i] for i in rng.permutation(len(items))]
    calm, killed = Partition(), Partition()

    for item, at_s in zip(items, np.sort(rng.uniform(0, 20, len(items))), strict=True):
        calm.append([item], at_s)
        killed.append([item], at_s)
        if rng.random() < 0.2:
            killed.kill_and_restart()
    calm.tick(until_s=100)
    killed.tick(until_s=100)

    assert sorted(killed.values()) == sorted(calm.values())
    assert len(set(calm.values())) == len(calm.values()) > 3
    assert len(killed.reasons) == 1


def test_a_missing_source_is_waited_for_and_then_done_without():
    partition = Partition()
    partition.append(block for block in blocks_of(noise(0.4)) if block.kind is not Kind.FLUX)

    partition.tick(until_s=9)
    assert (partition.windows, partition.rewind) == ([], 0)
    partition.tick(until_s=11)
    assert [window.defects for window in partition.windows] == [{Kind.FLUX: Defect.MISSING}] * 2
    assert partition.rewind == len(partition.log)


def test_a_lost_block_spoils_only_its_own_source_and_window():
    partition, blocks = Partition(), blocks_of(noise(0.7), block_s=0.02)
    lost = [block for block in blocks if block.kind is Kind.VIBRATION][12]
    partition.append(block for block in blocks if block is not lost)
    partition.tick(until_s=11)

    assert [w.defects for w in partition.windows] == [{}, {Kind.VIBRATION: Defect.GAP}, {}, {}]


def test_a_backlog_expires_nothing():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks[:2])
    partition.tick(until_s=None)
    partition.append(blocks[2:], at_s=1)

    assert [window.defects for window in partition.windows] == [{}]


def test_blocks_longer_than_the_lateness_still_join_up():
    flux = Source(Kind.FLUX, 1600, (Channel(),))
    samples = np.random.default_rng(0).standard_normal((1, 1600 * 45))
    recording, partition = Recording("slow", 50, {Kind.FLUX: Track.of(flux, samples)}), Partition()

    for number, block in enumerate(blocks_of(recording, block_s=15)):
        partition.append([block], at_s=15 * number)

    assert [w.index for w in partition.windows if not w.defects] == list(range(281))


def test_continuous_captures_with_jittered_origins_lose_no_window():
    partition, recording = Partition(), noise(1)
    for number, jitter_ns in enumerate([0, 4_000_000, -7_000_000]):
        partition.append(blocks_of(recording, origin_ns=NOW_NS + number * S + jitter_ns), number)

    assert len({window.id for window in partition.windows if not window.defects}) == 3 * 6


def test_a_block_that_comes_after_its_window_makes_no_second_one():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks[1:])
    partition.tick(until_s=11)
    partition.kill_and_restart()
    partition.append(blocks, at_s=12)
    partition.tick(until_s=60)

    assert len(partition.windows) == 1


def test_a_stray_block_at_the_end_of_a_long_capture_makes_no_flood():
    partition, block = Partition(), blocks_of(noise(0.2))[0]
    week = replace(block.capture, origin_ns=NOW_NS - 604_800 * S, duration_ns=604_800 * S)
    partition.append(
        [replace(block, capture=week, first_sample=int(604_000 * block.source.rate_hz))]
    )
    partition.tick(until_s=11)

    assert 1 <= len(partition.windows) <= 3


@pytest.mark.parametrize("bound", ["asset_bytes", "partition_bytes"])
def test_an_asset_that_fills_its_buffer_loses_its_wait_and_others_do_not(bound):
    partition, patient = Partition(BufferLimits(**{bound: 300_000})), blocks_of(noise(0.2), "T2")
    partition.append(patient[:1])
    before = REGISTRY.get_sample_value("coilwatch_windows_cut_early_total")
    for block in blocks_of(noise(5)):
        if block.kind is not Kind.FLUX:
            partition.append([block])
            assert partition.processor.aligner.size_bytes < 330_000
    partition.append(patient[1:])

    assert [window.defects for window in partition.windows if window.asset == "T2"] == [{}]
    cut_early = REGISTRY.get_sample_value("coilwatch_windows_cut_early_total") - before
    assert cut_early == len(partition.windows) - 1 > 20


def spoilt(change):
    record = pb.SampleRecord.FromString(protobuf.write_sample_record(blocks_of(noise(0.2))[0]))
    change(record)
    return record.SerializeToString()


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"\xff\xff", "not a protobuf"),
        (b"", "version 0"),
        (spoilt(lambda r: setattr(r, "version", 2)), "version 2"),
        (spoilt(lambda r: setattr(r.block, "samples", b"12345")), "not whole float32"),
        (spoilt(lambda r: setattr(r.block, "samples", b"")), "holds 0 values"),
        (spoilt(lambda r: setattr(r.block, "kind", 9)), "a kind must be"),
        (spoilt(lambda r: setattr(r.block, "first_sample", 2**63)), "after its capture's end"),
        (spoilt(lambda r: setattr(r.block.capture, "line_hz", 400)), "must be 50 or 60"),
        (spoilt(lambda r: setattr(r.block.capture, "asset", "T2")), "as its key"),
        (spoilt(lambda r: setattr(r.block.capture, "asset", "a\0b")), "printable"),
        (spoilt(lambda r: setattr(r.block.capture, "duration_ns", -1)), "the capture lasts"),
        (spoilt(lambda r: setattr(r.block.capture, "origin_ns", 2 * NOW_NS)), "in the future"),
        (spoilt(lambda r: setattr(r.block.capture.sources[0], "rate_hz", np.nan)), "sampled at"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_record_is_set_aside_and_the_next_is_processed(value, reason):
    partition = Partition()
    partition.append([value, *blocks_of(noise(0.2))])

    assert [reason in found for found in partition.reasons] == [True]
    assert [window.defects for window in partition.windows] == [{}]


def test_a_block_that_contradicts_its_capture_is_set_aside():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    contrary = replace(blocks[1], capture=replace(blocks[1].capture, line_hz=60))
    partition.append([blocks[0], contrary, *blocks[1:]])

    assert ["otherwise than earlier" in reason for reason in partition.reasons] == [True]
    assert [window.defects for window in partition.windows] == [{}]


def test_a_stored_key_that_cannot_be_read_is_set_aside_and_the_others_are_kept():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks)
    partition.state |= {b"T2": b'{"finished": 7}', b"\xff": b"{}"}
    partition.kill_and_restart()
    partition.append([*blocks, *blocks_of(noise(0.2), "T2")])

    assert [window.asset for window in partition.windows] == ["T1", "T2"]
    assert (len(partition.reasons), partition.state[b"\xff"]) == (2, b"")


def test_many_captures_sent_source_by_source_lose_nothing_even_over_a_restart():
    partition, recording = Partition(), noise(0.2)
    blocks = [b for n in range(150) for b in blocks_of(recording, "T1", NOW_NS - n * S, block_s=1)]
    partition.append(block for block in blocks if block.kind is Kind.FLUX)
    partition.kill_and_restart()
    partition.append(block for block in blocks if block.kind is not Kind.FLUX)

    assert [window.defects for window in partition.windows] == [{}] * 150
