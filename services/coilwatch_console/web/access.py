"""Decides which requests are answered, and what a browser may do with the answer."""

import asyncio
import logging
from base64 import b64decode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch_console.web.users import Users

USER = web.RequestKey("user", str)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Coilwatch", charset="UTF-8"'}

log = logging.getLogger(__name__)


def check_exposure(address: Address, users: Users | None) -> None:
    if users is None and not address.is_loopback:
        raise BadInputError(
            f"the console would listen on {address}, where anyone could silence an alarm. Add a "
            "user with `coilwatch user NAME --users FILE`, and pass --users FILE."
        )


def guard(users: Users | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD") and _is_cross_site(request):
            raise web.HTTPForbidden(text="An action must come from the console's own pages.")
        if users:
            request[USER] = await _sign_in(request, users)
        elif not _names_loopback(request.host):
            # Another site can point its own name at 127.0.0.1, and would then be same-origin.
            raise web.HTTPMisdirectedRequest(
                text="Without --users the console answers only as localhost or 127.0.0.1."
            )
        return await handler(request)

    return check


async def restrict(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _is_cross_site(request: web.Request) -> bool:
    """A browser sets these headers itself. A client that sends neither is no browser."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


async def _sign_in(request: web.Request, users: Users) -> str:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        name, _, password = b64decode(encoded).decode().partition(":")
    except ValueError:
        name = password = ""
    if scheme.lower() == "basic" and name:
        try:
            if users.is_known_right(name, password):
                return name
            if await asyncio.to_thread(users.is_right, name, password):
                return name
        except BadInputError as error:
            log.error("%s", error)
            raise web.HTTPServiceUnavailable(text="The users file cannot be read.") from error
        log.warning("a wrong password for %r, from %s", name[:40], request.remote)
    raise web.HTTPUnauthorized(headers=_CHALLENGE, text="Sign in to use the console.")


def _names_loopback(host_header: str) -> bool:
    host, _, port = host_header.rpartition(":")
    return Address((host if port.isdigit() else host_header).strip("[]"), 0).is_loopback
