"""Settles a process's memory for a long run of batches."""

import gc

_KEPT_BYTES = 2**24
_YOUNG_OBJECTS = 5000
"""A batch makes and drops this many, none of them in a cycle."""


def settle_heap() -> None:
    """Call once, when the imports are done."""
    # glibc keeps twice the largest block that was ever freed; see mallopt(3). Otherwise it would
    # hand each batch's memory back, only to fault it in for the next.
    bytes(_KEPT_BYTES)
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
