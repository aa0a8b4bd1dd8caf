"""Keeps the allocator from handing a batch's memory back, only to fault it in for the next."""

_KEPT_BYTES = 2**24


def keep_freed_memory() -> None:
    """glibc keeps twice the largest block that was ever freed; see mallopt(3). Others ignore it."""
    bytes(_KEPT_BYTES)
