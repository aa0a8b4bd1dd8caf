"""How numbers, times and labels read on a page."""

from datetime import UTC, datetime

import numpy as np

from coilwatch.schema.conditions import Severity

ACT_WHEN = {
    Severity.CRITICAL: "at once",
    Severity.HIGH: "in this shift",
    Severity.MEDIUM: "within a week",
    Severity.LOW: "when convenient",
}


def number(value: float) -> str:
    """Three figures, with an exponent only where the zeros would be hard to count."""
    if value and not 1e-4 <= abs(value) < 1e6:
        text = np.format_float_scientific(value, 2, trim="-", exp_digits=1)
    else:
        text = np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")
    return text.replace("-", "−")


def percent(share: float | None) -> str:
    """One error in ten thousand windows must not read as none."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def clock(time: datetime) -> str:
    """A recorder's time with no zone is shown as it was written."""
    if time.tzinfo is None:
        return f"{time:%Y-%m-%d %H:%M:%S}"
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def duration(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds // length_s:.0f} {unit}"
    return f"{seconds:.0f} s"


def plain(label: str) -> str:
    return label.replace("_", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
