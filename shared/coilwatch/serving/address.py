"""A host and port to listen on or to call."""

import re
from dataclasses import dataclass
from ipaddress import ip_address

from coilwatch.errors import BadInputError, UnavailableError


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = re.fullmatch(r"(?:\[(.+)\]|([\w.-]+)):(\d{1,5})", text.strip())
        if not match or int(match[3]) > 65_535:
            raise BadInputError(f"{text!r} is no address. Give HOST:PORT, as in 127.0.0.1:50051.")
        return cls(match[1] or match[2], int(match[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def taken(self, flag: str = "--listen") -> UnavailableError:
        return UnavailableError(f"cannot listen on {self}. Is the port in use? Change {flag}.")
