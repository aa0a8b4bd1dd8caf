"""Certificates, keys and passwords, read from the files that flags name."""

import ssl
import stat
from dataclasses import dataclass
from pathlib import Path

from coilwatch.errors import BadInputError

Stamp = tuple[int, ...] | None
"""Changes when a file is written or replaced."""


@dataclass(frozen=True)
class Tls:
    """PEM files. With no `ca`, a client trusts the system's authorities."""

    flags: str = "--tls"
    """What the three flags start with, for messages."""
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    """Unless the certificate's file holds it."""

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise BadInputError(
                f"{self.flags}-key is of no use without {self.flags}-cert; give both"
            )

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.ca, self.certificate, self.key) if path]

    def context(self, purpose: ssl.Purpose = ssl.Purpose.SERVER_AUTH) -> ssl.SSLContext:
        """Return a client's context, which checks the server's name, or a server's."""
        try:
            context = ssl.create_default_context(purpose, cafile=self.ca)
        except OSError as error:
            raise BadInputError(
                f"{self.flags}-ca {self.ca} holds no readable PEM certificate"
            ) from error
        if self.certificate:
            try:
                # Without a password, OpenSSL would ask for one at the terminal, and wait.
                context.load_cert_chain(self.certificate, self.key, password=b"")
            except OSError as error:
                raise BadInputError(
                    f"{self.flags}-cert {self.certificate} and its key cannot be used: "
                    f"{error.strerror}. Give a matching pair, as PEM, with no passphrase."
                ) from error
        return context


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode) and status.st_size
    return (status.st_ino, status.st_mtime_ns, status.st_size) if is_file else None


def read_password(path: Path) -> str:
    try:
        password = path.read_text("utf-8-sig", "replace").rstrip("\r\n")
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
    if not password:
        raise BadInputError(f"{path} is empty; it should hold a password")
    return password
