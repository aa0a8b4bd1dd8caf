"""Decides which requests the API answers."""

import logging
from dataclasses import dataclass

from aiohttp import web

from coilwatch.errors import BadInputError
from coilwatch_console.api.tokens import Tokens
from coilwatch_console.web.access import is_cross_site, names_loopback

_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Coilwatch"'}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ApiAccess:
    tokens: Tokens | None
    has_users: bool
    """The pages ask for a password, so an API without tokens must not be a way around it."""

    def check(self, request: web.Request) -> str | None:
        """Return the name of the request's token, if it needs one, or raise the refusal."""
        if self.tokens:
            return self._check_token(request, self.tokens)
        if self.has_users:
            closed = "The API is closed. Make a token with `coilwatch token`, and pass --tokens."
            raise web.HTTPUnauthorized(headers=_CHALLENGE, text=closed)
        if not names_loopback(request.host):
            raise web.HTTPMisdirectedRequest(
                text="Without --tokens the API answers only as localhost or 127.0.0.1."
            )
        if request.method != "GET" and is_cross_site(request):
            raise web.HTTPForbidden(text="Another site's page may send no command.")
        return None

    def allows(self, request: web.Request) -> bool:
        try:
            self.check(request)
        except web.HTTPException:
            return False
        return True

    def _check_token(self, request: web.Request, tokens: Tokens) -> str:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            missing = "Send a token, in the header `Authorization: Bearer TOKEN`."
            raise web.HTTPUnauthorized(headers=_CHALLENGE, text=missing)
        try:
            found = tokens.holder(token.strip())
        except BadInputError as error:
            log.error("%s", error)
            raise web.HTTPServiceUnavailable(text="The tokens file cannot be read.") from error
        if found is None:
            log.warning("a wrong token, from %s", request.remote)
            raise web.HTTPUnauthorized(headers=_CHALLENGE, text="The token is wrong or withdrawn.")
        name, rights = found
        if rights.read_only and request.method != "GET":
            raise web.HTTPForbidden(text=f"The token of {name} is read-only.")
        return name
