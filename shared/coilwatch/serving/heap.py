"""Settles a process's memory for a long run of batches."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_KEPT_BYTES = 2**27
_MAPPED_ABOVE_BYTES = 2**25
_COLLECT_AFTER_OBJECTS = 20_000


def settle_heap() -> None:
    """Call once, when the imports are done and before threads start."""
    gc.freeze()
    # A batch makes thousands of objects that outlive the default 700, and hardly any cycle.
    gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    # Some extension modules report as leaked whatever is still frozen at the end.
    atexit.register(gc.unfreeze)
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    # Otherwise each batch's memory is handed back, only to be faulted in for the next.
    mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
    mallopt(_M_MMAP_THRESHOLD, _MAPPED_ABOVE_BYTES)
    # Otherwise each of gRPC's and Faust's threads keeps as much for itself.
    mallopt(_M_ARENA_MAX, 1)
