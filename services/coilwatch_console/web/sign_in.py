"""Signing in and out. A browser holds a session's cookie; a program may send HTTP Basic."""

import asyncio
import logging
import re
import time
from base64 import b64decode
from datetime import UTC, datetime
from math import ceil

from aiohttp import web

from coilwatch.errors import BadInputError
from coilwatch_console.escaping import link
from coilwatch_console.pages.rendering import render
from coilwatch_console.pages.visit import User
from coilwatch_console.web.guess_limit import GuessLimit
from coilwatch_console.web.sessions import Sessions
from coilwatch_console.web.users import Account, Users

_COOKIE = "coilwatch_session"
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Coilwatch", charset="UTF-8"'}
_OWN_PAGE = re.compile(r"[a-z]*(\?[ -~]*)?")

log = logging.getLogger(__name__)


class SignIn:
    def __init__(self, users: Users, sessions: Sessions) -> None:
        self._users = users
        self._sessions = sessions
        self._limit = GuessLimit()
        self._one_at_a_time = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/sign-in", self._form),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
        ]

    async def identify(self, request: web.Request) -> User:
        """Return who asks, or raise the answer that asks them to sign in."""
        session = self._sessions.find(request.cookies.get(_COOKIE, ""), time.time())
        if session and session.fits(self._account(session.name)):
            return User(session.name, session.role, datetime.fromtimestamp(session.ends_s, UTC))
        name, password = _basic(request)
        if name and (account := await self._check(request, name, password)):
            return User(name, account.role)
        # A browser that is challenged keeps the password, and could never sign out.
        if "X-Requested-With" in request.headers:
            raise web.HTTPUnauthorized(text="You are signed out. Sign in, and try again.")
        if "text/html" in request.headers.get("Accept", ""):
            wanted = request.rel_url.raw_path_qs[1:] if request.method == "GET" else ""
            raise web.HTTPSeeOther(link("sign-in", next=wanted))
        raise web.HTTPUnauthorized(headers=_CHALLENGE, text="Sign in to use the console.")

    async def _form(self, request: web.Request) -> web.Response:
        return _page(request)

    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await request.post()
        name, password = str(form.get("name", "")).strip(), str(form.get("password", ""))
        try:
            account = await self._check(request, name, password)
        except web.HTTPTooManyRequests as refusal:
            return _page(request, name, refusal.text or "", refusal.status)
        if account is None:
            return _page(request, name, "The name or the password is wrong.", status=403)
        self._sessions.end(request.cookies.get(_COOKIE, ""))
        token, session = self._sessions.start(name, account, time.time())
        wanted = request.query.get("next", "")
        response = _redirect(f"./{wanted if _OWN_PAGE.fullmatch(wanted) else ''}")
        response.set_cookie(
            _COOKIE,
            token,
            max_age=ceil(session.ends_s - time.time()),
            httponly=True,
            samesite="Lax",
            secure=request.secure or request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        self._sessions.end(request.cookies.get(_COOKIE, ""))
        response = _redirect("sign-in")
        response.del_cookie(_COOKIE)
        return response

    async def _check(self, request: web.Request, name: str, password: str) -> Account | None:
        """One at a time, or many guesses could be in hand before the first was counted."""
        address = request.remote or ""
        async with self._one_at_a_time:
            if wait_s := ceil(self._limit.wait_s(name, address, time.monotonic())):
                raise web.HTTPTooManyRequests(
                    headers={"Retry-After": str(wait_s)},
                    text=f"Too many wrong passwords. Try again in {wait_s} s.",
                )
            account = self._account(name)
            if await asyncio.to_thread(self._users.is_right, name, password):
                self._limit.succeed(name, address)
                return account
            self._limit.fail(name, address, time.monotonic())
        log.warning("a wrong password for %r, from %s", name[:40], address)
        return None

    def _account(self, name: str) -> Account | None:
        try:
            return self._users.account(name)
        except BadInputError as error:
            log.error("%s", error)
            raise web.HTTPServiceUnavailable(text="The users file cannot be read.") from error


def _basic(request: web.Request) -> tuple[str, str]:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        name, _, password = b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return (name, password) if scheme.lower() == "basic" else ("", "")


def _page(request: web.Request, name: str = "", error: str = "", status: int = 200) -> web.Response:
    action = link("sign-in", next=request.query.get("next"))
    page = render("templates/sign_in.html", action=action, name=name, error=error)
    return web.Response(text=page, content_type="text/html", status=status)


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
