"""One label for one condition, however a manifest or an operator spells it."""

import re
from unicodedata import normalize

from coilwatch.schema.conditions import CONDITIONS, meaning_of
from coilwatch.schema.verdicts import NORMAL

_HEALTHY = (
    *(NORMAL, "normal operation", "healthy", "ok", "good"),
    *("no fault", "no fault found", "false alarm"),
)


def _gist(text: str) -> str:
    """Drop the case, the marks and a plural's ending. A question mark is a doubt, and stays."""
    return re.sub(r"[^\w?]|_", "", normalize("NFKC", text).casefold()).removesuffix("s")


_KNOWN = dict.fromkeys(map(_gist, _HEALTHY), NORMAL) | {
    _gist(spelling): condition
    for condition in CONDITIONS
    for spelling in (condition, meaning_of(condition).words)
}


def as_label(typed: str) -> str:
    """Return the label for what was typed.

    Every label but `normal` raises an alarm, and a known one sets its severity.
    """
    typed = typed.strip().rstrip(".,;:!") or typed
    return _KNOWN.get(_gist(typed), " ".join(typed.split()).lower())
