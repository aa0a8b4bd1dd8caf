"""The partition that holds an asset: murmur2 of its name, as Java clients choose it."""


def partition_of(asset: str, partitions: int) -> int:
    if partitions == 1:  # As on a box, which is spared the Kafka client's memory.
        return 0
    from kafka.partitioner import murmur2

    return int(murmur2(asset.encode()) & 0x7FFFFFFF) % partitions


def partition_of_state(key: bytes, partitions: int) -> int:
    """A state topic's key is an asset's name, which a NUL and more may follow."""
    return partition_of(key.partition(b"\0")[0].decode(errors="replace"), partitions)
