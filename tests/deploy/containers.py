"""Runs what containers would run, as local processes.

Only addresses and mounted paths are changed: each container's port becomes a free one on loopback,
and each mount a local file or folder. A process gets no variable of ours but PATH.
"""

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from http.client import HTTPException
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from tests.deployment import PATIENCE_S, eventually
from tools.local_kafka import free_port

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
_ADDRESS = re.compile(r"(?<![\w.-])([\w.-]+)([:/])(\d{4,5})\b")


def fetch(url, headers=None, tls=None):
    """Return a page, or None while it cannot be had."""
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))
    try:
        with opener.open(Request(url, headers=headers or {}), timeout=30) as response:
            return response.read().decode()
    except (OSError, HTTPException):
        return None


class LocalContainers:
    def __init__(self, folder, reach=None):
        """`reach` gives the container and the port behind a host and a port, or raises."""
        self.folder = folder
        self.ports = defaultdict(free_port)
        self.processes = {}
        self._reach = reach

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name, process in self.processes.items():
            process.kill()
            process.wait()
            print(f"--- {name}\n{self.log(name)[-2000:]}")

    def address(self, name, port):
        return f"127.0.0.1:{self.ports[name, port]}"

    def localise(self, name, text, mounts):
        """Return the text as the container called `name` would mean it here."""

        def move(match):
            host, port = match[1], int(match[3])
            place = (name, port) if host in ("0.0.0.0", "127.0.0.1") else self._reach(host, port)
            return f"127.0.0.1{match[2]}{self.ports[place]}"

        text = _ADDRESS.sub(move, text)
        if not mounts:
            return text
        inside = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/])({inside})", lambda match: str(mounts[match[0]]), text)

    def start(self, name, command, variables, mounts):
        self.spawn(
            name,
            [self.localise(name, word, mounts) for word in command],
            {key: self.localise(name, value, mounts) for key, value in variables.items()},
        )

    def spawn(self, name, command, variables=None):
        variables = {"PATH": _PATH} | (variables or {})
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command, env=variables, cwd=self.folder, stdout=log, stderr=log
            )

    def finish(self, name):
        """Wait for a command that ends by itself, and return what it printed."""
        status = self.processes[name].wait(PATIENCE_S)
        assert status == 0, self.log(name)
        del self.processes[name]
        return self.log(name)

    def wait_for(self, probe):
        """Return the probe's first true value, and fail as soon as a process has failed."""

        def look():
            for name, process in self.processes.items():
                assert not process.poll(), f"{name} failed: {self.log(name)[-2000:]}"
            return probe() or time.sleep(0.3)

        return eventually(look, 2 * PATIENCE_S)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()
