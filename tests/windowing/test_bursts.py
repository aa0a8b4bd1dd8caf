"""A burst in one message, and a converter's own counts, give the windows of float32 blocks."""

from dataclasses import replace

import numpy as np
import pytest

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf
from coilwatch.signals.captures import Burst, Scaling
from coilwatch_gateway.intake import Intake
from tests.windowing.partition import NOW_NS, Partition, blocks_of, noise


def converted(block, dtype="<i2"):
    """Return a block's counts, and the floats that a sender would make of them."""
    zero = 2**15 if dtype == "<u2" else 0
    counts = np.round(block.samples * 3000 + zero).astype(dtype)
    scales = np.float32([[3e-4], [-1e-3], [7e-4]][: len(counts)])
    offsets = -zero * scales
    scaling = Scaling(tuple(scales.flat), tuple(offsets.flat) if zero else ())
    floats = counts.astype(np.float32) * scales + offsets
    return replace(block, samples=counts, scaling=scaling), replace(block, samples=floats)


def through_gateway(items, intake):
    partition = Partition()
    for item in items:
        admission = intake.admit_request(protobuf.write_request(item), NOW_NS)
        assert not admission.refusal
        partition.append([record.value for record in admission.records])
    return partition


@pytest.mark.parametrize("dtype", ["<i2", "<u2"])
@pytest.mark.parametrize(("seconds", "every_s", "windows"), [(0.2, None, 1), (1, 0.4, 3)])
def test_counts_in_one_message_give_the_same_windows_from_half_the_bytes(
    dtype, seconds, every_s, windows
):
    counts, floats = zip(
        *(converted(block, dtype) for block in blocks_of(noise(seconds), block_s=2)), strict=True
    )

    new = through_gateway([Burst(counts)] * 2, Intake(burst_every_s=every_s))
    old = through_gateway(floats * 2, Intake(burst_every_s=every_s))

    assert new.values() == old.values()
    assert [window.defects for window in new.windows] == [{}] * windows
    new_bytes, old_bytes = (sum(len(record.value) for record in one.log) for one in (new, old))
    assert new_bytes < 0.51 * old_bytes


def test_a_burst_that_waits_for_a_source_is_read_again_after_a_kill():
    *first, last = blocks_of(noise(0.2), block_s=2)
    partition = Partition()
    partition.append([Burst(tuple(first))])

    partition.kill_and_restart()
    partition.append([last])

    assert [window.defects for window in partition.windows] == [{}]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda burst: burst.blocks[0].counts.ClearField("scales"), "0 scale(s)"),
        (lambda burst: burst.blocks[0].counts.offsets.extend([1, 2]), "2 offset(s)"),
        (lambda burst: burst.blocks[0].counts.scales.__setitem__(0, np.nan), "must be finite"),
        (lambda burst: setattr(burst.blocks[0].counts, "data", b"123"), "not whole int16"),
        (lambda burst: setattr(burst.blocks[0], "samples", b"1234"), "both samples and counts"),
        (lambda burst: burst.blocks.append(burst.blocks[0]), "each of another kind"),
        (lambda burst: burst.ClearField("blocks"), "one or more blocks"),
        (lambda burst: burst.blocks[0].capture.CopyFrom(pb.Capture(id="2")), "its capture once"),
    ],
)
def test_a_malformed_burst_is_refused_with_its_cause(spoil, reason):
    blocks = tuple(converted(block)[0] for block in blocks_of(noise(0.2), block_s=2))
    request = protobuf.write_request(Burst(blocks))
    spoil(request.burst)

    admission = Intake().admit_request(request, NOW_NS)

    assert reason in admission.refusal
    assert (admission.records, admission.letter.key) == ((), b"T1")
