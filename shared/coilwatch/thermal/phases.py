"""Finds the three phases among the names of probes or currents."""

import re
from functools import lru_cache

_SEQUENCES = (
    *map(tuple, ("123", "abc", "uvw", "rst", "ryb")),
    *(("left", middle, "right") for middle in ("middle", "mid", "centre", "center")),
)
_MARK = re.compile(r"left|middle|mid|centre|center|right|\w")

Phases = tuple[str, str, str]
"""In their order on the core: an outer limb, the middle one, and the other outer one."""


@lru_cache(maxsize=4096)
def find_phases(names: tuple[str, ...]) -> tuple[Phases, ...]:
    """Return each three names that differ only in the mark of a phase, as `wdg_a` to `wdg_c` do.

    A relay's fourth channel is its core probe. Five or more in a row are not phases.
    """
    families: dict[tuple[str, str], dict[str, str]] = {}
    for name in sorted(names):
        lower = name.lower()
        for mark in _MARK.finditer(lower):
            families.setdefault((lower[: mark.start()], lower[mark.end() :]), {})[mark[0]] = name
    return tuple(
        (family[first], family[middle], family[last])
        for family in families.values()
        for first, middle, last in _SEQUENCES
        if family.keys() - {"4", "n"} == {first, middle, last}
    )


@lru_cache(maxsize=4096)
def phase_indices(names: tuple[str, ...]) -> dict[str, int]:
    """Return 0, 1 or 2 for each name that is a phase's."""
    return {name: index for phases in find_phases(names) for index, name in enumerate(phases)}
