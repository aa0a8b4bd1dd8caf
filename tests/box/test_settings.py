"""The settings file, and the files that deploy a box."""

import configparser
import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
import pytest

from coilwatch.errors import BadInputError
from coilwatch_cli.commands import backup, run, serve

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = DEPLOY / "systemd" / "coilwatch.service"


def given(path, text, *flags):
    path.write_text(text, encoding="utf-8-sig")
    return run.command.make_context("run", ["--settings", str(path), *flags]).params


def test_a_flag_counts_before_a_variable_and_that_before_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("COILWATCH_LATENESS_S", "2")
    monkeypatch.setenv("COILWATCH_DISK_MB", "200")
    lines = 'data = "here"', "disk-mb = 100", "lateness_s = 1", "no-models = true", "line-hz = 60"
    lines += (
        'signal = "vibration"',
        "alertmanager = ['http://a', 'http://b']",
        "heterodyned = false",
    )

    found = given(tmp_path / "site.toml", "\r\n".join(lines), "--disk-mb", "300")

    assert found.items() >= {"disk_mb": 300, "lateness_s": 2, "data": tmp_path / "here"}.items()
    assert (found["no_models"], found["heterodyned"], found["line_hz"]) == (True, False, 60)
    assert (found["signal"], found["alertmanager"]) == (("vibration",), ("http://a", "http://b"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('flet = "fleet.csv"', "Is it `fleet`"),
        ("fleet: fleet.csv", "not TOML.*line 1"),
        ("[mqtt]\nusername = 'me'", "single value"),
        ("disk-mb = 100\ndisk_mb = 200", "twice"),
        ("disk-mb = 150.5", "not a valid integer"),
        ("settings = 'other.toml'", "no flag"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, words):
    with pytest.raises((BadInputError, click.BadParameter), match=words):
        given(tmp_path / "site.toml", text, "--data", "here")


def test_it_has_each_flag_of_the_services_that_a_box_can_use():
    def flags(command):
        return {option.opts[0] for option in command.params}

    theirs = set().union(*map(flags, serve.command.commands.values())) - flags(backup.command)

    between_services = {"--gaf", "--convnext", "--name", "--arch", "--threads"}
    assert theirs - flags(run.command) == between_services | {"--spool", "--spool-mb", "--history"}


def test_every_line_of_the_example_is_a_setting(tmp_path):
    example = (DEPLOY / "systemd" / "settings.toml").read_text()
    text = re.sub(r"^# (?=[\w-]+ = )", "", example, flags=re.M)

    found = given(tmp_path / "site.toml", text, "--watch", str(tmp_path))

    assert (found["data"], found["fleet"]) == (
        Path("/var/lib/coilwatch/data"),
        tmp_path / "fleet.csv",
    )


def test_systemd_and_compose_run_the_same_command(tmp_path):
    unit = configparser.ConfigParser()
    unit.read(UNIT)
    program, *arguments = shlex.split(unit["Service"]["ExecStart"])
    (here := tmp_path / UNIT.name).write_text(UNIT.read_text().replace(program, sys.executable))
    compose = "docker-compose", "--file", DEPLOY / "compose" / "one-box.yml", "config"

    verified = subprocess.run(["systemd-analyze", "verify", here], capture_output=True, text=True)
    container = json.loads(subprocess.check_output([*compose, "--format=json"]))["services"]["box"]

    assert (verified.returncode, UNIT.name in verified.stderr) == (0, False), verified.stderr
    assert container["command"] == arguments
    assert container["image"] == f"coilwatch:{version('coilwatch')}"
