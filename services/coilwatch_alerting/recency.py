"""Keeps stored state bounded, whatever a sender does."""

from typing import TypeVar

_Value = TypeVar("_Value")


def remember(entries: dict[str, _Value], key: str, value: _Value, most: int) -> None:
    """Set an entry, and forget the one that was set longest ago if there are now too many."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > most:
        del entries[next(iter(entries))]
