"""Our check of what aiokafka fetches, on batches that its own builder made."""

import pytest
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from coilwatch.broker.checked_batches import CheckedBatches


def batch(*values):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**20)
    for offset, value in enumerate(values):
        builder.append(offset, 1, b"T1", value, [])
    return bytes(builder.build())


def read(fetched):
    batches = CheckedBatches(bytes(fetched))
    return [record.value for one in iter(batches.next_batch, None) for record in one]


def test_whole_batches_are_read_and_one_that_is_cut_short_is_left():
    assert read(batch(b"a", b"b") + batch(b"c") + batch(b"d")[:-1]) == [b"a", b"b", b"c"]


def test_any_changed_byte_that_the_checksum_covers_is_noticed():
    first, second, checksum_at = batch(b"a"), batch(b"bcd"), 17
    for place in range(checksum_at, len(second)):
        fetched = bytearray(first + second)
        fetched[len(first) + place] ^= 0x10

        with pytest.raises(CorruptRecordException):
            read(fetched)
