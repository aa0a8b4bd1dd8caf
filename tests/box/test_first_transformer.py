"""docs/first-transformer.md, typed into a shell as it stands but for the installing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.deploy.containers import fetch
from tests.deployment import eventually
from tools.local_box import LocalBox

PAGE = Path(__file__).parents[2] / "docs" / "first-transformer.md"


def test_it_leads_to_an_alarm(tmp_path):
    def type_in(block):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(
            ["sh", "-ec", block], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
        )

    def alarms():
        return json.loads(fetch(f"{box.url}/api/v1/alarms"))["alarms"]

    _, describe, start, rehearse, *checks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S)
    type_in(describe)
    with LocalBox(tmp_path, *start.split()[2:], "--settle-s", 0.3) as box:
        eventually(lambda: "Main incomer" in fetch(box.url))
        type_in(rehearse)

        assert [(a["asset"], a["condition"]) for a in eventually(alarms)] == [
            ("rehearsal", "winding_hot")
        ]
        for block in checks:
            type_in(block)
