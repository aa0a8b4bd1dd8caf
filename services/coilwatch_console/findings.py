"""The findings that a crew may report, and the query on one that looks mistyped."""

from collections.abc import Collection
from difflib import get_close_matches

from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.verdicts import NORMAL

_FAULTS = (
    "arc",
    "short_middle",
    "short_lower",
    "axial_deformation",
    "loose_winding",
    "loose_bolts",
    "overload",
)
FINDINGS = {
    NORMAL: "No fault found",
    **{label: meaning_of(label).words for label in _FAULTS},
    "cooling_fault": "Cooling fault",
}
"""By label: the words that are offered. Each reads back as its label."""


def finding_words(label: str) -> str:
    return FINDINGS.get(label, label)


def query_finding(label: str, used: Collection[str]) -> str | None:
    """Return a question if the label is neither offered nor in use: it would become a class."""
    if label in FINDINGS or label in used:
        return None
    spellings = {one: one for one in (*used, *FINDINGS)}
    spellings |= {words.lower(): one for one, words in FINDINGS.items()}
    close = get_close_matches(label, spellings, n=1)
    guess = f" Did you mean “{finding_words(spellings[close[0]])}”?" if close else ""
    return f"“{label}” is not a known finding.{guess}"
