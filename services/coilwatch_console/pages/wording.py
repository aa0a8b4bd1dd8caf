"""How times and conditions read on the console, beyond what its reports share with it."""

from datetime import UTC, datetime

from coilwatch.reports.formatting import duration
from coilwatch.schema.conditions import meaning_of


def minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def ago(time: datetime, now: datetime) -> str:
    return f"{duration(max(0.0, (now - time).total_seconds()))} ago"


def condition_words(condition: str) -> str:
    return meaning_of(condition).words
