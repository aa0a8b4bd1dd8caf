"""Who is answered."""

import pytest
from click.testing import CliRunner

from coilwatch.errors import BadInputError
from coilwatch_cli.commands import token as token_command
from coilwatch_console.api import events
from coilwatch_console.api.description import PREFIX, openapi
from coilwatch_console.api.tokens import Tokens, issue_token, remove_token
from coilwatch_console.web.users import Users, set_user
from tests.http_api.client import ApiClient, alerts_in

READING = [path[len(PREFIX) + 1 :] for path, item in openapi()["paths"].items() if "get" in item]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tokens.json"


def test_a_missing_wrong_or_read_only_token_is_refused_where_it_must_be(plant, path):
    full, reader = issue_token(path, "dcs", False), issue_token(path, "historian", True)
    stored = Tokens(path).holder(full)[1].sha256

    with plant.console(tokens=Tokens(path)) as url:
        for wrong in (None, full[:-1], stored, "ü"):
            for operation in READING:
                ApiClient(url, wrong).get(operation, 401)
            ApiClient(url, wrong).command(401)
        ApiClient(url, reader).get("alarms")
        ApiClient(url, reader).command(403)
        assert plant.records == []
        ApiClient(url, full).command()
        ApiClient(url).get("openapi.json")
        path.write_text("{")
        ApiClient(url, full).get("alarms", 503)


def test_a_withdrawn_token_ends_its_stream(plant, path, monkeypatch):
    monkeypatch.setattr(events, "STATUS_EVERY_S", 0.1)
    token = issue_token(path, "dcs", True)

    with plant.console(tokens=Tokens(path)) as url:
        with ApiClient(url, token).open("events") as stream:
            assert stream.readline() == b"event: status\n"
            remove_token(path, "dcs")
            assert stream.read().endswith(b"\n\n")
        ApiClient(url, token).get("alarms", 401)


def test_a_console_that_stops_ends_its_streams_in_order(plant):
    console = plant.console()
    with ApiClient(console.__enter__()).open("events") as stream:
        console.__exit__(None, None, None)
        assert list(alerts_in(stream.read().splitlines(keepends=True))) == []


def test_without_tokens_it_is_no_way_around_the_pages_guards(plant, path):
    set_user(path, "op", "long enough")

    with plant.console(users=Users(path)) as url:
        assert "--tokens" in ApiClient(url).get("alarms", 401)["error"]
    with plant.console() as url:
        ApiClient(url, Host="other.example").get("alarms", 421)
        ApiClient(url, Sec_Fetch_Site="cross-site").command(403)


def test_the_command_shows_a_token_once_and_stores_only_its_hash(path):
    def run(*words):
        given = [*words, "--tokens", str(path)]
        return CliRunner().invoke(token_command.command, given, catch_exceptions=False).stdout

    earlier, token = run("dcs").strip(), run("dcs", "--read-only").strip()

    assert token not in path.read_text()
    assert Tokens(path).holder(earlier) is None
    assert Tokens(path).holder(token)[0] == "dcs"
    assert run() == "dcs\tread-only\n"
    run("dcs", "--remove")
    with pytest.raises(BadInputError, match="no token 'dcs'"):
        run("dcs", "--remove")
