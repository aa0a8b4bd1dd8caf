"""Who may use the API: a JSON file of names and the hashes of their tokens."""

import hashlib
import hmac
import secrets
from pathlib import Path
from typing import Annotated

from pydantic import Field

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document, Form
from coilwatch.signals.captures import check_name
from coilwatch_console.scada.stored_files import store_file


class StoredToken(Form):
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """A token is 256 random bits, so its hash needs no salt and need not be slow."""
    read_only: bool


class TokensFile(Document):
    tokens: dict[str, StoredToken]
    """By the name of the program that holds it."""


class Tokens:
    """Follows the file, so that adding or removing a token needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        read_tokens(path)

    def holder(self, token: str) -> tuple[str, StoredToken] | None:
        """Return the token's name and rights. Raises BadInputError if the file is unreadable."""
        hashed, listed = _hash(token), read_tokens(self._path).tokens.items()
        return next((one for one in listed if hmac.compare_digest(one[1].sha256, hashed)), None)


def issue_token(path: Path, name: str, read_only: bool) -> str:
    """Return a new token, which takes the place of any that the name had."""
    check_name("the token's name", name)
    listed = read_tokens(path) if path.exists() else TokensFile(tokens={})
    token = f"cw_{secrets.token_urlsafe(32)}"
    listed.tokens[name] = StoredToken(sha256=_hash(token), read_only=read_only)
    _write(path, listed)
    return token


def remove_token(path: Path, name: str) -> None:
    listed = read_tokens(path)
    if listed.tokens.pop(name, None) is None:
        raise BadInputError(f"{path} has no token {name!r}")
    _write(path, listed)


def read_tokens(path: Path) -> TokensFile:
    advice = "`coilwatch token NAME --tokens FILE` writes a tokens file."
    try:
        return TokensFile.from_bytes(path.read_bytes())
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}. {advice}") from error
    except BadInputError as error:
        raise BadInputError(f"{path} is {error}. {advice}") from error


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write(path: Path, listed: TokensFile) -> None:
    try:
        store_file(path, listed.model_dump_json(indent=2).encode() + b"\n")
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}") from error
