"""Schemathesis holds the API to its own description, with valid and invalid requests."""

import os
import subprocess
import sys

from coilwatch_console.api import events
from coilwatch_console.api.tokens import Tokens, issue_token
from tests.console.room import FAULTY_STORY

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "8")

# Half of the requests name what exists, or every answer about an asset would be a 404.
CONFIG = """
[dictionaries.assets]
values = ["T1"]
[dictionaries.incidents]
values = ["{incident}"]
[parameters]
"query.follow" = false
"query.asset" = {{ dictionary = "assets", probability = 0.5 }}
"query.incident" = {{ dictionary = "incidents", probability = 0.5 }}
[checks.positive_data_acceptance]
expected-statuses = [200, 404, 409, 410]
"""


def test_the_api_passes_schemathesis(plant, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "REPLICA_LAG_S", 0)
    plant.hears("T1", FAULTY_STORY[:-5], hours_ago=5)
    plant.hears("T1", FAULTY_STORY[-5:])
    plant.overheats("T2")
    token = issue_token(tmp_path / "tokens.json", "fuzzer", False)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(incident=plant.alarm("T1").incident))

    with plant.console(tokens=Tokens(tmp_path / "tokens.json")) as url:
        flags = f"--checks all --seed 1 --max-examples {EXAMPLES} --generation-database none"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}api/v1/openapi.json"]
        command += [*flags.split(), "--header", f"Authorization: Bearer {token}"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "Tested: 9" in done.stdout
