"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True)
class Slice(Generic[_T]):
    items: Sequence[_T]
    number: int
    """From 1."""
    pages: int
    first: int
    """The place of its first item, from 1."""
    total: int


def slice_of(items: Sequence[_T], number: int, size: int) -> Slice[_T]:
    """A number past the end gives the last page, since the list may have shrunk."""
    pages = max(1, ceil(len(items) / size))
    number = min(number, pages)
    skipped = (number - 1) * size
    return Slice(items[skipped : skipped + size], number, pages, skipped + 1, len(items))


def page_number(text: str) -> int:
    return max(1, int(text)) if text.isascii() and text.isdigit() and len(text) < 8 else 1
