"""The API's operations, and its OpenAPI description, generated from the classes that it uses."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from coilwatch.schema.documents import Form
from coilwatch_console.api import bodies, queries, reading
from coilwatch_console.store.read_model import ReadModel

PREFIX = "/api/v1"

_Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """An operation that answers a GET with JSON. Its function's docstring is its summary."""

    answer: Callable[[ReadModel, Any], Awaitable[Form]]
    query: type[queries.Query]
    body: type[Form]
    may_be_absent: bool = False

    @property
    def path(self) -> str:
        return f"/{self.answer.__name__}"


QUESTIONS = (
    Question(reading.status, queries.Query, bodies.PipelineStatus),
    Question(reading.assets, queries.AssetsQuery, bodies.AssetList),
    Question(reading.asset, queries.AssetQuery, bodies.AssetDetail, may_be_absent=True),
    Question(reading.alarms, queries.AlarmsQuery, bodies.OpenAlarms),
    Question(reading.history, queries.HistoryQuery, bodies.AlarmHistory),
    Question(reading.trends, queries.TrendsQuery, bodies.AssetTrends, may_be_absent=True),
    Question(reading.evidence, queries.EvidenceQuery, bodies.IncidentEvidence, may_be_absent=True),
)
_PROBLEMS = {
    400: "The request is not valid.",
    401: "The token is missing or wrong.",
    403: "The token is read-only.",
    404: "There is no such asset, incident or window.",
    409: "Alerting refused the command, or its id is that of another. Nothing has changed.",
    410: "The cursor cannot be used. Read `/alarms` again.",
    413: "The body is too large.",
    503: "The console is loading, or cannot reach the topics. Send the same request again.",
}
_STREAM = (
    "Server-sent events. The data of an `alert` is an Alert. That of a `status`, which comes first "
    "and then every 10 s, is a PipelineStatus. Each has a cursor as its `id`."
)


@cache
def openapi() -> _Json:
    answers: list[type[Form]] = [
        *(question.body for question in QUESTIONS),
        bodies.CommandOutcome,
        bodies.Problem,
    ]
    forms: list[tuple[type[Form], JsonSchemaMode]] = [(one, "serialization") for one in answers]
    _, schemas = models_json_schema(
        [*forms, (bodies.NewCommand, "validation")], ref_template="#/components/schemas/{model}"
    )
    paths = {question.path: {"get": _question(question)} for question in QUESTIONS}
    paths |= {"/events": {"get": _events()}, "/commands": {"post": _commands()}}
    about = "Assets, alarms, trends, evidence and commands. Within v1, fields are only added."
    return {
        "openapi": "3.1.0",
        "info": {"title": "Coilwatch", "version": "1", "description": about},
        "paths": {PREFIX + path: item for path, item in paths.items()},
        "security": [{"token": []}],
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas["$defs"],
        },
    }


def _question(question: Question) -> _Json:
    problems = _problems(*[404] * question.may_be_absent)
    return {
        "operationId": question.answer.__name__,
        "summary": question.answer.__doc__,
        "parameters": _parameters(question.query),
        "responses": {"200": _response("The answer.", question.body), **problems},
    }


def _events() -> _Json:
    stream = {"description": _STREAM, "content": {"text/event-stream": {}}}
    return {
        "operationId": "events",
        "summary": "Follow every event of every incident, from a cursor on.",
        "parameters": _parameters(queries.EventsQuery),
        "responses": {"200": stream, **_problems(410)},
    }


def _commands() -> _Json:
    waiting = "It is stored, and applies when alerting reads it."
    return {
        "operationId": "command",
        "summary": "Acknowledge, shelve or close an incident, or act on an asset.",
        "requestBody": {"required": True, "content": _content(bodies.NewCommand)},
        "responses": {
            "200": _response("It has been applied, now or before.", bodies.CommandOutcome),
            "202": _response(waiting, bodies.CommandOutcome),
            **_problems(403, 404, 409, 413),
        },
    }


def _parameters(query: type[queries.Query]) -> list[_Json]:
    """A query cannot say null: an optional parameter is one that is left out."""
    schema, parameters = query.model_json_schema(), []
    for name, field in schema["properties"].items():
        value = {k: v for k, v in field.items() if k not in ("title", "description")}
        value = value["anyOf"][0] if "anyOf" in value else value
        if reference := value.get("$ref"):
            value = schema["$defs"][reference.rpartition("/")[2]]
        described = {"description": field["description"]} if "description" in field else {}
        required = name in schema.get("required", ())
        parameters.append(
            {"name": name, "in": "query", "required": required, "schema": value, **described}
        )
    return parameters


def _problems(*statuses: int) -> _Json:
    every = sorted({400, 401, 503, *statuses})
    return {str(status): _response(_PROBLEMS[status], bodies.Problem) for status in every}


def _response(description: str, body: type[Form]) -> _Json:
    return {"description": description, "content": _content(body)}


def _content(body: type[Form]) -> _Json:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{body.__name__}"}}}
