import subprocess
import sys

import click
import pytest

from coilwatch.errors import BadInputError
from coilwatch_cli.main import coilwatch as cli

COMMANDS = {name: cli.get_command(None, name) for name in cli.list_commands(None)}


def test_help_gives_each_commands_first_sentence_and_loads_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "coilwatch_cli", "--help"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    for name, one in COMMANDS.items():
        assert "".join([name, *one.get_short_help_str(200).split()]) in "".join(done.stdout.split())
    assert "numpy" not in done.stderr
    assert "pydantic" not in done.stderr


def resolve(*words):
    return cli.resolve_command(click.Context(cli), list(words))


def test_no_flag_drops_the_first_of_two_values():
    commands = {(name,): one for name, one in COMMANDS.items()}
    for name, group in COMMANDS.items():
        commands |= {(name, sub): one for sub, one in getattr(group, "commands", {}).items()}
    flags = [
        (words, option.opts[0], option.multiple)
        for words, command in commands.items()
        for option in command.params
        if isinstance(option, click.Option) and not option.is_flag
    ]
    assert (("serve", "inference"), "--model", False) in flags

    for words, flag, may_repeat in flags:
        resolve(*words, flag, "a", flag, "a" + "b" * may_repeat)
        if not may_repeat:
            with pytest.raises(BadInputError, match=f"^{flag} takes one value"):
                resolve(*words, flag, "a", "file", f"{flag}=b")


def test_a_second_model_is_refused_in_one_line(coilwatch):
    done = coilwatch("diagnose", "a.wav", "--json", "--model", "x", "--model", "y", status=2)

    assert done.stderr == "coilwatch: --model takes one value, and is given 2. Keep one.\n"
