"""The partition that holds an asset: murmur2 of its name, as Java clients choose it."""

from kafka.partitioner import murmur2


def partition_of(asset: str, partitions: int) -> int:
    return int(murmur2(asset.encode()) & 0x7FFFFFFF) % partitions
