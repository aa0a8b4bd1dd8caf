"""What a user knows about a log that its file may not say."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum

from coilwatch.errors import BadInputError


class LogQuantity(StrEnum):
    TEMPERATURE = "temperature"
    AMBIENT = "ambient"
    CURRENT = "current"
    VOLTAGE = "voltage"
    LOAD = "load"
    LOAD_PERCENT = "load_percent"
    POWER_FACTOR = "power_factor"
    LEADING = "leading"
    REVERSE_FLOW = "reverse_flow"
    FANS = "fans"
    TIME = "time"


@dataclass(frozen=True)
class LogOptions:
    columns: Mapping[LogQuantity, tuple[str, ...]] = field(default_factory=dict)
    """Headings or tags. If none is given but the time's, they are found from plain headings."""
    zone: tzinfo | None = None
    """Of the times that state none."""
    date_order: str | None = None
    """`dmy`, `mdy` or `ymd`."""
    temperature_unit: str = ""
    """Of the temperatures that state none."""
    sheet: str | None = None


def parse_columns(flags: Iterable[str]) -> dict[LogQuantity, tuple[str, ...]]:
    """Read each `QUANTITY=COLUMN,COLUMN`."""
    columns: dict[LogQuantity, tuple[str, ...]] = {}
    for flag in flags:
        name, _, listed = flag.partition("=")
        name = name.strip().lower().replace("-", "_")
        quantity = next(
            (q for q in LogQuantity if name.removesuffix("s") == q.removesuffix("s")), None
        )
        if quantity is None:
            raise BadInputError(
                f"--reading {flag}: {name!r} is no quantity; they are {', '.join(LogQuantity)}"
            )
        if not (names := tuple(filter(None, map(str.strip, listed.split(","))))):
            raise BadInputError(f"--reading {flag} lists no column; write {quantity}=NAME,NAME")
        columns[quantity] = columns.get(quantity, ()) + names
    return columns
