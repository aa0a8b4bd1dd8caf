"""Answers the forms by which people act, with what alerting made of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus

from aiohttp import web

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.alarms import Action, Command
from coilwatch_console.findings import query_finding
from coilwatch_console.pages.fleet_choice import FleetChoice
from coilwatch_console.pages.monitoring_groups import unacknowledged_of_cause
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.access import USER
from coilwatch_console.web.commands import Send, UnknownAssetError, submit_all
from coilwatch_console.web.forms import check_role, read_command

Form = dict[str, str]


@dataclass(frozen=True)
class Actions:
    view: ReadModel
    send: Send
    receipt_wait_s: float

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/act", self._act), web.post("/acknowledge-all", self._acknowledge_all)]

    async def _act(self, request: web.Request) -> web.Response:
        """Act on an asset, or on each incident of one fault: `incident` may repeat."""
        form, incidents = await _form(request), (await request.post()).getall("incident", [""])
        forms = [form | {"incident": one} for one in dict.fromkeys(map(str, incidents))]
        commands = self._commands(request, forms)
        first, alarms = commands[0], self.view.database.alarms
        is_unconfirmed = first.finding and not form.get("own_label")
        if is_unconfirmed and (query := query_finding(first.finding or "", alarms.findings())):
            raise web.HTTPUnprocessableEntity(text=query)
        for command in commands:
            is_correction = command.action is Action.CORRECT_FINDING
            if is_correction and not alarms.incident(command.asset, command.incident or ""):
                raise web.HTTPNotFound(text="No such incident is on record.")
        return await self._submit(commands)

    async def _acknowledge_all(self, request: web.Request) -> web.Response:
        """Acknowledge the monitoring alarms of one cause that the page had counted."""
        form = await _form(request)
        try:
            newest_s = float(form.get("newest", ""))
        except ValueError as error:
            raise web.HTTPBadRequest(text="The form lacks its newest alarm's time.") from error
        rows = FleetChoice.of(form).in_scope(self.view.rows.values())
        found = unacknowledged_of_cause(rows, form.get("cause", ""), newest_s)
        if not found:
            raise web.HTTPConflict(text="Not recorded: they are already acknowledged.")
        common = {"action": Action.ACKNOWLEDGE.value, "by": form.get("by", "")}
        forms = [common | {"asset": asset, "incident": incident} for asset, incident in found]
        return await self._submit(self._commands(request, forms))

    def _commands(self, request: web.Request, forms: Sequence[Form]) -> list[Command]:
        user, now = request.get(USER), datetime.now(UTC)
        try:
            commands = [read_command(form, user, now) for form in forms]
        except BadInputError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        if user:
            for command in commands:
                condition = self.view.conditions.get(command.asset)
                check_role(user.role, command, condition.alarms if condition else [], now)
        return commands

    async def _submit(self, commands: Sequence[Command]) -> web.Response:
        try:
            receipts = await submit_all(self.view, self.send, commands, self.receipt_wait_s)
        except UnknownAssetError as error:
            raise web.HTTPNotFound(text=str(error)) from error
        except UnavailableError as error:
            unsure = f"Not confirmed, so look in the history before you try again. {error}"
            raise web.HTTPServiceUnavailable(text=unsure) from error
        if refusals := [receipt.refusal for receipt in receipts if receipt and receipt.refusal]:
            part = f" for {len(refusals)} of {len(commands)}" * (len(refusals) < len(commands))
            raise web.HTTPConflict(text=f"Not recorded{part}: {refusals[0]}.")
        if not all(receipts):
            waiting = "Sent, but alerting has not answered. It applies once alerting reads it."
            return web.Response(status=HTTPStatus.ACCEPTED, text=waiting)
        first = commands[0]
        if first.action is Action.REMOVE_ASSET:
            return web.Response(text=f"{first.asset} is removed.", headers={"Location": "./"})
        return web.Response(text=f"Done, and recorded under {first.by}.")


async def _form(request: web.Request) -> Form:
    return {key: value for key, value in (await request.post()).items() if isinstance(value, str)}
