"""Turns a form that an operator sent into commands, if their role allows it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from uuid import uuid4

from aiohttp import web
from pydantic import ValidationError

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Action, Alarm, Command
from coilwatch.schema.conditions import ABNORMAL_CHANGE
from coilwatch.schema.labels import as_label
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.captures import check_name
from coilwatch_console.findings import FINDINGS
from coilwatch_console.pages.visit import User
from coilwatch_console.roles import Role

_LABELS = {words.lower(): label for label, words in FINDINGS.items()}


def read_command(form: Mapping[str, str], user: User | None, now: datetime) -> Command:
    """A user who has signed in is who acts, whatever name the form gives."""
    by = user.name if user else form.get("by", "").strip()
    if not by:
        raise BadInputError("Type your name first: every action records who took it.")
    check_name("your name", by)
    check_name("the asset name", form.get("asset", ""))
    if finding := form.get("finding", "").strip():
        check_name("the finding", finding)
    is_shelving, label = form.get("action") == Action.SHELVE, as_label(finding)
    fields = {
        "id": str(uuid4()),
        "asset": form["asset"],
        "action": form.get("action"),
        "by": by,
        "incident": form.get("incident") or None,
        "until": _shelf_end(form.get("hours", ""), now) if is_shelving else None,
        "finding": _LABELS.get(label, label) or None,
        "note": form.get("note", "").strip() or None,
    }
    try:
        return Command.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInputError(": ".join([*map(str, first["loc"]), first["msg"]])) from error


def check_role(role: Role, command: Command, alarms: Sequence[Alarm], now: datetime) -> None:
    """`alarms` are the asset's open incidents."""
    if role is Role.ENGINEER:
        return
    conditions = [alarm.condition for alarm in alarms if alarm.incident == command.incident]
    if role is Role.VIEWER:
        needed = "A viewer may only look."
    elif not role.may(command.action):
        needed = "Only an engineer may do this."
    elif command.until and not role.may_shelve((command.until - now) / timedelta(hours=1)):
        needed = "Only an engineer may shelve for over a day."
    elif command.finding == NORMAL and ABNORMAL_CHANGE in conditions:
        needed = "Only an engineer may find no fault here: the baseline would learn it as healthy."
    else:
        return
    raise web.HTTPForbidden(text=f"Not recorded. {needed}")


def _shelf_end(hours: str, now: datetime) -> datetime:
    try:
        return now + timedelta(hours=float(hours))
    except (ValueError, OverflowError) as error:
        raise BadInputError(f"{hours[:20]!r} is no number of hours to shelve for") from error
