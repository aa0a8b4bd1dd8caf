"""Reads any stretch of a file that can only be decoded a page at a time."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray

Page = NDArray[np.floating]
"""Shaped (columns, rows)."""

_ROWS = 1 << 13
_KEPT_BYTES = 32 << 20
_KEPT_PAGES = 3
"""Kept whatever their size, since three sources may be read in turn."""


class _RecentPages:
    """One store for all files, so that memory does not grow with the number that are open."""

    def __init__(self) -> None:
        self._pages: OrderedDict[tuple[object, int], Page] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, load: Callable[[int], Page], number: int) -> Page:
        with self._lock:
            if (load, number) not in self._pages:
                self._pages[load, number] = page = load(number)
                self._bytes += page.nbytes
            self._pages.move_to_end((load, number))
            while self._bytes > _KEPT_BYTES and len(self._pages) > _KEPT_PAGES:
                self._bytes -= self._pages.popitem(last=False)[1].nbytes
            return self._pages[load, number]


cached_page = _RecentPages().get


def in_pages(read: Callable[[int, int], Page], start: int, end: int) -> Iterator[Page]:
    return (read(first, min(first + _ROWS, end)) for first in range(start, end, _ROWS))


def paged(edges: Sequence[int], load: Callable[[int], Page]) -> Callable[[int, int], Page]:
    """Return a reader of rows, where `load(n)` gives those from `edges[n]` to `edges[n + 1]`."""

    def read(start: int, end: int) -> Page:
        numbers = range(bisect_right(edges, start) - 1, bisect_right(edges, end - 1))
        parts = [
            cached_page(load, n)[:, max(start - edges[n], 0) : end - edges[n]] for n in numbers
        ]
        return np.concatenate(parts, axis=1)

    return read
