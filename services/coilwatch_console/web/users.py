"""Who may use the console: a JSON file of names, roles and salted scrypt hashes."""

import hashlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document, Form
from coilwatch.signals.captures import check_name
from coilwatch_console.roles import Role

SHORTEST_PASSWORD = 8

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2}){16,64}$")]


class Account(Form):
    salt: _Hex
    scrypt: _Hex
    role: Role = Role.ENGINEER
    """A file that names no roles lets every user take every action."""


class UsersFile(Document):
    users: dict[str, Account] = Field(default_factory=dict)


class Users:
    """Follows the file, so that adding or removing a user needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not _read(path).users:
            raise BadInputError(f"{path} lists no user. Add one with `coilwatch user`.")
        self._key = secrets.token_bytes()
        self._proven: dict[str, bytes] = {}
        """By name: a quick digest of the password last found right, which a program resends."""

    def account(self, name: str) -> Account | None:
        return _read(self._path).users.get(name)

    def is_right(self, name: str, password: str) -> bool:
        """A wrong password takes as long to refuse as a name that does not exist."""
        account = self.account(name)
        stored = account.scrypt if account else ""
        proof = hmac.digest(self._key, (stored + password).encode(), "sha256")
        if hmac.compare_digest(self._proven.get(name, b""), proof):
            return True
        is_right = hmac.compare_digest(_hash(password, account.salt if account else "00"), stored)
        if is_right:
            self._proven[name] = proof
        return is_right


def set_user(path: Path, name: str, password: str, role: Role | None = None) -> Role:
    """Add a user, by default as an operator, or give one a new password. Return their role."""
    check_name("the user name", name)
    if ":" in name:
        raise BadInputError(f"the user name {name!r} has a colon, which HTTP Basic cannot send")
    if len(password) < SHORTEST_PASSWORD:
        raise BadInputError(f"the password must have at least {SHORTEST_PASSWORD} characters")
    listed, salt = _read(path) if path.exists() else UsersFile(), secrets.token_hex(16)
    role = role or (listed.users[name].role if name in listed.users else Role.OPERATOR)
    listed.users[name] = Account(salt=salt, scrypt=_hash(password, salt), role=role)
    _write(path, listed)
    return role


def set_role(path: Path, name: str, role: Role) -> bool:
    """Change a user's role. Return False if there is no such user."""
    listed = _read(path) if path.exists() else UsersFile()
    if name in listed.users:
        listed.users[name].role = role
        _write(path, listed)
    return name in listed.users


def remove_user(path: Path, name: str) -> None:
    listed = _read(path)
    if listed.users.pop(name, None) is None:
        raise BadInputError(f"{path} has no user {name!r}")
    _write(path, listed)


def _hash(password: str, salt: str) -> str:
    """Version 1 of the file means these costs: 16 MiB, five times over."""
    return hashlib.scrypt(password.encode(), salt=bytes.fromhex(salt), n=2**14, r=8, p=5).hex()


def _read(path: Path) -> UsersFile:
    try:
        return UsersFile.from_bytes(path.read_bytes())
    except OSError as error:
        raise BadInputError(
            f"{path} cannot be read: {error.strerror}. `coilwatch user` writes a users file."
        ) from error
    except BadInputError as error:
        raise BadInputError(f"{path} is {error}. `coilwatch user` writes one.") from error


def _write(path: Path, listed: UsersFile) -> None:
    """Replace the file whole, for a console may be reading it. A new one is its owner's alone."""
    try:
        handle, draft = tempfile.mkstemp(dir=path.parent)
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.write(listed.model_dump_json(indent=2) + "\n")
        if path.exists():
            Path(draft).chmod(path.stat().st_mode)
        Path(draft).replace(path)
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}") from error
