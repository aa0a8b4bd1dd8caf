import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.deployment"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings. Tests skip only when none is named."""
    if not (named := os.environ.get("COILWATCH_RECORDINGS")):
        pytest.skip("COILWATCH_RECORDINGS is not set")
    folder = Path(named).resolve()
    assert folder.is_dir(), f"COILWATCH_RECORDINGS names {folder}, which is no folder"
    return folder


@pytest.fixture(scope="session")
def coilwatch():
    """Run the command as a user does, and check its exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "coilwatch_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
