"""A throw-away certificate authority, for tests on loopback."""

import subprocess
from pathlib import Path

from coilwatch.serving.credentials import Tls

_REQUEST = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"


class Authority:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.certificate, self._key = self._make("ca", "-addext", "keyUsage=keyCertSign")

    def issue(self, name: str, hosts: str = "IP:127.0.0.1,DNS:localhost") -> Tls:
        """Return files for a client or a server whose common name is `name`."""
        signed = "-CA", str(self.certificate), "-CAkey", str(self._key)
        leaf = "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={hosts}"
        return Tls("--tls", self.certificate, *self._make(name, *signed, *leaf))

    def _make(self, name: str, *details: str) -> tuple[Path, Path]:
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        files = "-subj", f"/CN={name}", "-out", str(certificate), "-keyout", str(key)
        subprocess.run([*_REQUEST.split(), *files, *details], check=True, capture_output=True)
        return certificate, key
