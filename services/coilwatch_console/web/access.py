"""Decides which requests are answered, and what a browser may do with the answer."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from coilwatch.serving.address import Address
from coilwatch_console.pages.visit import User
from coilwatch_console.web.sign_in import SignIn

USER = web.RequestKey("user", User)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_OPEN = ("/sign-in", "/sign-out", "/static/console.css")
_API = "/api/"
"""It checks its own tokens."""


def guard(sign_in: SignIn | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith(_API):
            return await handler(request)
        if request.method not in ("GET", "HEAD") and is_cross_site(request):
            raise web.HTTPForbidden(text="An action must come from the console's own pages.")
        if sign_in and request.path not in _OPEN:
            request[USER] = await sign_in.identify(request)
        elif not sign_in and not names_loopback(request.host):
            # Another site can point its own name at 127.0.0.1, and would then be same-origin.
            raise web.HTTPMisdirectedRequest(
                text="Without --users the console answers only as localhost or 127.0.0.1."
            )
        return await handler(request)

    return check


async def restrict(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def is_cross_site(request: web.Request) -> bool:
    """A browser sets these headers itself. A client that sends neither is no browser."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def names_loopback(host_header: str) -> bool:
    host, _, port = host_header.rpartition(":")
    return Address((host if port.isdigit() else host_header).strip("[]"), 0).is_loopback
