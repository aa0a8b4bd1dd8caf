"""Who is signed in. A session outlasts a restart, and ends with its user's password."""

import hashlib
import logging
import secrets
import sqlite3

from coilwatch.schema.documents import Document
from coilwatch_console.roles import Role
from coilwatch_console.web.users import Account

_VIEWER_SESSION_S = 30 * 86_400
"""A viewer can change nothing, and may be a screen on the wall."""
_MOST_FOR_A_USER = 50

log = logging.getLogger(__name__)


class Session(Document):
    name: str
    role: Role
    salt: str
    """Of the password that was given. A new password has a new salt."""
    ends_s: float

    def fits(self, account: Account | None) -> bool:
        return account is not None and (account.salt, account.role) == (self.salt, self.role)


class Sessions:
    """Only a digest of each token is held, so the file lets no one in."""

    def __init__(self, connection: sqlite3.Connection, length_s: float) -> None:
        self._db = connection
        self._length_s = length_s
        rows = connection.execute("SELECT digest, json FROM sessions ORDER BY rowid")
        self._open = {digest: Session.from_bytes(text) for digest, text in rows}

    def start(self, name: str, account: Account, now_s: float) -> tuple[str, Session]:
        """Return the token for the cookie, and its session."""
        own = [digest for digest, one in self._open.items() if one.name == name]
        ended = [digest for digest, one in self._open.items() if one.ends_s <= now_s]
        for digest in {*ended, *own[: 1 - _MOST_FOR_A_USER]}:
            self._end(digest)
        length_s = _VIEWER_SESSION_S if account.role is Role.VIEWER else self._length_s
        session = Session(name=name, role=account.role, salt=account.salt, ends_s=now_s + length_s)
        token = secrets.token_urlsafe()
        self._open[_digest(token)] = session
        self._store("INSERT INTO sessions VALUES (?, ?)", _digest(token), session.to_bytes())
        return token, session

    def find(self, token: str, now_s: float) -> Session | None:
        session = self._open.get(_digest(token))
        return session if session and now_s < session.ends_s else None

    def end(self, token: str) -> None:
        self._end(_digest(token))

    def _end(self, digest: bytes) -> None:
        if self._open.pop(digest, None):
            self._store("DELETE FROM sessions WHERE digest = ?", digest)

    def _store(self, statement: str, *values: bytes) -> None:
        try:
            self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            # A full disk must not keep the operators out.
            log.error("a session's change is held only in memory: %s", error)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
