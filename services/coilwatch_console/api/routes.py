"""The API's HTTP side: it checks a request, and writes the answer or the problem as JSON."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import TypeVar, get_origin

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.documents import Form
from coilwatch_console.api import bodies, queries
from coilwatch_console.api.access import ApiAccess
from coilwatch_console.api.description import PREFIX, QUESTIONS, Question, openapi
from coilwatch_console.api.events import EventStreams
from coilwatch_console.api.waiting import until_loaded
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.commands import Send, UnknownAssetError, submit

_Query = TypeVar("_Query", bound=queries.Query)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Api:
    view: ReadModel
    send: Send
    access: ApiAccess
    receipt_wait_s: float

    def add_to(self, console: web.Application) -> None:
        api, streams = web.Application(middlewares=[_problems_as_json]), EventStreams(self.view)
        api.on_shutdown.append(streams.close)
        for question in QUESTIONS:
            api.router.add_route("GET", question.path, partial(self._answer, question))
        api.router.add_route("GET", "/events", partial(self._events, streams))
        api.router.add_route("POST", "/commands", self._command)
        api.router.add_route("GET", "/openapi.json", _description)
        console.add_subapp(PREFIX, api)

    async def _answer(self, question: Question, request: web.Request) -> web.Response:
        self.access.check(request)
        return _json(await question.answer(self.view, _parse(question.query, request)))

    async def _events(self, streams: EventStreams, request: web.Request) -> web.StreamResponse:
        self.access.check(request)
        # A browser reconnects to the URL that it began with, and says its place in this header.
        resumed = request.headers.get("Last-Event-ID")
        query = _parse(queries.EventsQuery, request, {"cursor": resumed} if resumed else {})
        return await streams.stream(request, query, partial(self.access.allows, request))

    async def _command(self, request: web.Request) -> web.Response:
        holder = self.access.check(request)
        try:
            command = Command(**dict(bodies.NewCommand.model_validate_json(await request.read())))
        except ValidationError as error:
            raise _invalid(error, "the body") from error
        await until_loaded(self.view, topics.CONDITION)
        log.info("command %r by %r, with the token of %r", command.id, command.by, holder)
        try:
            receipt = await submit(self.view, self.send, command, self.receipt_wait_s)
        except UnknownAssetError as error:
            raise web.HTTPNotFound(text=str(error)) from error
        except UnavailableError as error:
            unsure = f"Not confirmed. Send it again with the same id. {error}"
            raise web.HTTPServiceUnavailable(text=unsure) from error
        if receipt and receipt.command != command:
            raise web.HTTPConflict(
                text=f"Another command had the id {command.id!r}. Use a new one."
            )
        if receipt and receipt.refusal:
            raise web.HTTPConflict(text=f"Not applied: {receipt.refusal}.")
        outcome = bodies.CommandOutcome(id=command.id, applied=bool(receipt), receipt=receipt)
        return _json(outcome, HTTPStatus.OK if receipt else HTTPStatus.ACCEPTED)


async def _description(_: web.Request) -> web.Response:
    return web.json_response(openapi())


@web.middleware
async def _problems_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        response = _json(bodies.Problem(error=error.text or error.reason), error.status)
        for header in ("Allow", "WWW-Authenticate"):
            if header in error.headers:
                response.headers[header] = error.headers[header]
        return response


def _parse(query: type[_Query], request: web.Request, over: Mapping[str, str] = {}) -> _Query:
    given: dict[str, object] = {}
    for name in set(request.query):
        values, field = request.query.getall(name), query.model_fields.get(name)
        is_list = field is not None and get_origin(field.annotation) is list
        if len(values) > 1 and not is_list:
            raise web.HTTPBadRequest(text=f"Give {name[:80]!r} only once.")
        given[name] = values if is_list else values[0]
    try:
        return query.model_validate({**given, **over})
    except ValidationError as error:
        raise _invalid(error, "the query") from error


def _invalid(error: ValidationError, whole: str) -> web.HTTPBadRequest:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))[:80] or whole
    return web.HTTPBadRequest(text=f"{where}: {first['msg']}")


def _json(body: Form, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(text=body.model_dump_json(), status=status, content_type="application/json")
