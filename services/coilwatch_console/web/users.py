"""Who may use the console: a JSON file of names and salted scrypt hashes."""

import hashlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path
from threading import Lock
from typing import Annotated

from pydantic import Field

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document, Form
from coilwatch.signals.captures import check_name

SHORTEST_PASSWORD = 8

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2}){16,64}$")]


class Secret(Form):
    salt: _Hex
    scrypt: _Hex


class UsersFile(Document):
    users: dict[str, Secret] = Field(default_factory=dict)


class Users:
    """Follows the file, so that adding or removing a user needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not _read(path).users:
            raise BadInputError(f"{path} lists no user. Add one with `coilwatch user`.")
        self._key = secrets.token_bytes()
        self._proven: dict[str, bytes] = {}
        """By name: a quick digest of the password last found right, since every page sends it."""
        self._hashing = Lock()

    def is_known_right(self, name: str, password: str) -> bool:
        secret = _read(self._path).users.get(name)
        proof = self._proof(secret, password) if secret else b"none"
        return hmac.compare_digest(self._proven.get(name, b""), proof)

    def is_right(self, name: str, password: str) -> bool:
        """Take as long for a name that does not exist, and check one guess at a time."""
        secret = _read(self._path).users.get(name)
        with self._hashing:
            hashed = _hash(password, secret.salt if secret else "00" * 16)
        if secret is None or not hmac.compare_digest(hashed, secret.scrypt):
            return False
        self._proven[name] = self._proof(secret, password)
        return True

    def _proof(self, secret: Secret, password: str) -> bytes:
        return hmac.digest(self._key, (secret.scrypt + password).encode(), "sha256")


def set_user(path: Path, name: str, password: str) -> None:
    """Add a user, or give one a new password."""
    check_name("the user name", name)
    if ":" in name:
        raise BadInputError(f"the user name {name!r} has a colon, which a browser cannot send")
    if len(password) < SHORTEST_PASSWORD:
        raise BadInputError(f"the password must have at least {SHORTEST_PASSWORD} characters")
    listed, salt = _read(path) if path.exists() else UsersFile(), secrets.token_hex(16)
    listed.users[name] = Secret(salt=salt, scrypt=_hash(password, salt))
    _write(path, listed)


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
