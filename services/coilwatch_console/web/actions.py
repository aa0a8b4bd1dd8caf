"""Turns a form that an operator sent into a command."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import uuid4

from pydantic import ValidationError

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Action, Command
from coilwatch.schema.labels import as_label
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.captures import check_name

SHELVES_HOURS = {"1 hour": 1, "8 hours": 8, "1 day": 24, "7 days": 168, "28 days": 672}
FINDINGS = (
    NORMAL,
    "arc",
    "short_middle",
    "short_lower",
    "axial_deformation",
    "loose_winding",
    "loose_bolts",
    "overload",
    "cooling_fault",
)
"""Suggested when closing. A site may type labels of its own."""


def read_command(form: Mapping[str, str], user: str | None, now: datetime) -> Command:
    """A user who has signed in is who acts, whatever name the form gives."""
    by = user or form.get("by", "").strip()
    if not by:
        raise BadInputError("Type your name first: every action records who took it.")
    check_name("your name", by)
    check_name("the asset name", form.get("asset", ""))
    if finding := form.get("finding", "").strip():
        check_name("the finding", finding)
    is_shelving = form.get("action") == Action.SHELVE
    fields = {
        "id": str(uuid4()),
        "asset": form["asset"],
        "action": form.get("action"),
        "by": by,
        "incident": form.get("incident") or None,
        "until": _shelf_end(form.get("hours", ""), now) if is_shelving else None,
        "finding": as_label(finding) or None,
        "note": form.get("note", "").strip() or None,
    }
    try:
        return Command.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInputError(": ".join([*map(str, first["loc"]), first["msg"]])) from error


def _shelf_end(hours: str, now: datetime) -> datetime:
    try:
        return now + timedelta(hours=float(hours))
    except (ValueError, OverflowError) as error:
        raise BadInputError(f"{hours[:20]!r} is no number of hours to shelve for") from error
