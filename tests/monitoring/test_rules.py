import re
import subprocess
from pathlib import Path

import click
import pytest
import yaml

from coilwatch_cli.main import coilwatch
from tests.monitoring.shipped import DECLARED, ROOT, RULE_FILES, RULES, selectors_in

CASES = Path(__file__).parent / "rules"
RUNBOOK = (ROOT / "docs" / "runbook.md").read_text()
NOT_OURS = {"up", "process_start_time_seconds"}


@pytest.mark.parametrize("path", RULE_FILES, ids=lambda path: path.name)
def test_promtool_accepts_the_rules_and_they_pass_their_cases(path):
    for task in (["check", "rules", "--lint-fatal", path], ["test", "rules", CASES / path.name]):
        done = subprocess.run(["promtool", *task], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_has_a_case_in_which_it_fires_and_one_in_which_it_does_not():
    covered = {
        (check["alertname"], bool(check["exp_alerts"]))
        for path in CASES.iterdir()
        for case in yaml.safe_load(path.read_text())["tests"]
        for check in case["alert_rule_test"]
    }

    assert covered == {(name, fires) for name in RULES for fires in (True, False)}


def test_every_rule_points_to_a_runbook_entry_that_states_its_severity():
    entries = dict(re.findall(r"^### (\w+)\n\n\*\*(\w+)", RUNBOOK, re.MULTILINE))

    assert entries == {name: rule["labels"]["severity"].title() for name, rule in RULES.items()}
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"


def test_the_rules_read_only_metrics_that_exist():
    for name, rule in RULES.items():
        read = {metric for metric, _ in selectors_in(rule["expr"])}
        assert read, name
        assert read <= {*DECLARED, *NOT_OURS}, name


def test_the_commands_and_flags_in_the_runbook_exist():
    lines = re.findall(r"`coilwatch ([^`]+)`", RUNBOOK)

    assert lines
    for line in lines:
        command, words = coilwatch, line.split()
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, line
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
