"""Version 0.1.0, checked out from this repository's history and run by the same interpreter."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from coilwatch_cli.bench.timed_fleet import StoredState
from tools.services import Service

COMMIT = "04dae2b"

_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("shared", "services", "lab", "cli")
_COMMISSION = """
import asyncio, pickle, sys
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch_cli.bench.path import mature
from coilwatch_cli.bench.workload import Workload
past = asyncio.run(mature(Workload(), [Classifier(one) for one in find_bundles(None).values()]))
with open(sys.argv[1], "wb") as file:
    pickle.dump((past.time_ns, past.windowing, past.alerting), file)
"""


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @classmethod
    def make(cls, folder: Path) -> "Checkout":
        archive = subprocess.run(
            ["git", "archive", COMMIT, *_PACKAGES], cwd=_ROOT, capture_output=True
        )
        if archive.returncode:
            raise click.ClickException(f"this clone lacks {COMMIT}; run `git fetch --unshallow`")
        folder.mkdir()
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        return cls(folder)

    @property
    def _variables(self) -> dict[str, str]:
        return {"PYTHONPATH": os.pathsep.join(str(self.folder / name) for name in _PACKAGES)}

    def commissioned_state(self) -> StoredState:
        """The state that its own benchmark starts from."""
        path = self.folder / "state.pickle"
        command = [sys.executable, "-c", _COMMISSION, str(path)]
        subprocess.run(command, env=os.environ | self._variables, check=True)
        return StoredState(*pickle.loads(path.read_bytes()))

    def adopt(self, services: Mapping[str, Service]) -> None:
        """Have the services run its code, with its own models."""
        for name, service in services.items():
            service.variables |= self._variables
            if service.is_model:
                service.arguments = ["inference", "--arch", name]
