"""Who is answered, and what becomes of a form."""

import csv
import json
import re
import ssl
from base64 import b64encode
from contextlib import closing
from http.client import HTTPSConnection

import pytest
from click.testing import CliRunner

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.commands import user
from coilwatch_console.escaping import link
from coilwatch_console.roles import Role
from coilwatch_console.store.database import Database
from coilwatch_console.web.guess_limit import GuessLimit
from coilwatch_console.web.sessions import Sessions
from coilwatch_console.web.settings import ConsoleSettings
from coilwatch_console.web.users import Account, Users, remove_user, set_user
from tests.console.room import AWKWARD_NAMES, FAULTY_STORY, ask
from tools.certificates import Authority

TEST_ALARM = {"asset": "coilwatch", "action": "test", "by": "typed"}


def signed(name, password):
    return {"Authorization": "Basic " + b64encode(f"{name}:{password}".encode()).decode()}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "console.example"])
def test_off_loopback_it_needs_users(host, tmp_path):
    with pytest.raises(BadInputError, match="--users"):
        ConsoleSettings(Address(host, 80))

    set_user(tmp_path / "users", "op", "long enough")
    assert ConsoleSettings(Address(host, 80), Users(tmp_path / "users")).users


def test_the_commands_add_a_user_and_refuse_a_file_without_one(coilwatch, tmp_path):
    path = tmp_path / "users.json"
    for name in ("one", "two"):
        arguments = [name, "--users", str(path), "--password-stdin"]
        assert CliRunner().invoke(user.command, arguments, input="same password\n").exit_code == 0

    one, two = json.loads(path.read_text())["users"].values()
    assert one["scrypt"] != two["scrypt"]
    assert path.stat().st_mode & 0o077 == 0
    assert CliRunner().invoke(user.command, ["two", "--users", path, "--role", "viewer"]).output
    assert Users(path).is_right("two", "same password")
    assert [Users(path).account(name).role for name in ("one", "two")] == ["operator", "viewer"]
    for name in ("one", "two"):
        remove_user(path, name)
    assert "lists no user" in coilwatch("serve", "console", "--users", path, status=2).stderr


def test_with_users_every_path_needs_a_password_and_the_user_is_who_acts(room, tmp_path):
    path = tmp_path / "users.json"
    set_user(path, "opérateur", "pass:wörd 1")
    right = signed("opérateur", "pass:wörd 1")
    with room.console(Users(path)) as url:
        assert "<b>opérateur</b>" in ask(url, **right).text
        for wrong in ({}, signed("opérateur", ""), signed("x", "y"), {"Authorization": "Basic *"}):
            assert ask(url, **wrong).status == 401
        for place in ("/asset?name=T1", "/trends.csv?name=T1", "/static/console.js"):
            assert ask(url, place).status == 401
        assert ask(url, "/act", TEST_ALARM).status == 401
        assert not room.view.conditions

        assert ask(url, "/act", TEST_ALARM, **right).status == 200
        assert room.view.conditions["coilwatch"].receipts[0].command.by == "opérateur"

        set_user(path, "opérateur", "another one")
        assert ask(url, **right).status == 401


def test_guessing_is_braked_even_against_the_right_password(room, tmp_path):
    set_user(tmp_path / "users", "op", "long enough")
    with room.console(Users(tmp_path / "users")) as url:
        assert ask(url, **signed("op", "long enough")).status == 200
        by_form = [ask(url, "/sign-in", {"name": "op", "password": str(n)}) for n in range(5)]
        braked = ask(url, **signed("op", "long enough"))

    assert [answer.status for answer in by_form] == [403] * 5
    assert (braked.status, int(braked.getheader("Retry-After")) > 0) == (429, True)


def test_the_brake_grows_spares_other_addresses_and_forgets():
    limit = GuessLimit()
    waits_s = []
    for _ in range(14):
        limit.fail("op", "a", 0)
        waits_s.append(limit.wait_s("op", "a", 0))

    assert waits_s == [0, 0, 0, 0, 5, 10, 20, 40, 80, 160, 320, 640, 900, 900]
    assert limit.wait_s("op", "b", 0) == limit.wait_s("other", "a", 0) == 0
    for number in range(30):
        limit.fail(f"name {number}", "a", 0)
    assert limit.wait_s("other", "a", 0) == 30
    limit.fail("op", "a", 2 * 86_400)
    assert limit.wait_s("op", "a", 2 * 86_400) == 0


def test_a_session_outlasts_a_restart_but_not_its_time_its_password_or_a_sign_out(tmp_path):
    account = Account(salt="00" * 16, scrypt="00" * 16, role="operator")
    with closing(Database(tmp_path)) as database:
        sessions = Sessions(database.connection, 100)
        (kept, _), (ended, _) = (sessions.start("op", account, 0) for _ in range(2))
        sessions.end(ended)
    with closing(Database(tmp_path)) as database:
        sessions = Sessions(database.connection, 100)

    assert sessions.find(kept, 99).fits(account)
    assert sessions.find(kept, 100) is sessions.find(ended, 1) is None
    for change in ({"salt": "11" * 16}, {"role": "viewer"}):
        assert not sessions.find(kept, 1).fits(account.model_copy(update=change))
    assert kept.encode() not in (tmp_path / "console.sqlite").read_bytes()


def test_each_role_is_held_to_its_actions(room, tmp_path):
    room.hears("T1", FAULTY_STORY)
    for role in Role:
        set_user(tmp_path / "users", role, "long enough", role)
    on = {"asset": "T1", "incident": room.alarm("T1").incident}
    for_engineers = [
        {"action": "shelve", "hours": "168"},
        {"action": "remove_from_service"},
        {"action": "close", "finding": "false alarm"},
        {"action": "correct_finding", "finding": "arc"},
        {"action": "relearn"},
        {"action": "remove_asset"},
    ]
    with room.console(Users(tmp_path / "users")) as url:

        def status(role, form):
            return ask(url, "/act", on | form, **signed(role, "long enough")).status

        for form in ({"action": "acknowledge"}, {"action": "shelve", "hours": "24"}):
            assert [status(role, form) for role in ("viewer", "operator")] == [403, 200]
        for form in for_engineers:
            assert [status(role, form) for role in Role] == [403, 403, 200]


def test_another_site_can_neither_act_nor_read(room):
    with room.console() as url:
        for headers in (
            {"Origin": "http://elsewhere.example"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "same-site", "Origin": url.rstrip("/")},
        ):
            assert ask(url, "/act", TEST_ALARM, **headers).status == 403
        assert ask(url, Host="localhost.elsewhere.example:80").status == 421
        assert not room.view.conditions

        assert [ask(url, Host=host).status for host in ("localhost:1", "[::1]")] == [200, 200]
        assert ask(url, "/act", TEST_ALARM, Origin=url.rstrip("/")).status == 200
        assert "default-src 'none'" in ask(url).getheader("Content-Security-Policy")


def test_a_refusal_is_shown_with_its_reason(room):
    room.hears("T1", FAULTY_STORY)
    shelve = {"asset": "T1", "action": "shelve", "incident": room.alarm("T1").incident, "by": "op"}
    with room.console() as url:
        answer = ask(url, "/act", shelve | {"hours": "9999"})

        assert (answer.status, "30 days" in answer.text) == (409, True)
        assert "Refused to shelve: a shelf must end" in ask(url, "/asset?name=T1").text
        for wrong in ({"hours": "nan"}, {"by": " "}, {"action": "trip"}, {"note": "x" * 1001}):
            assert ask(url, "/act", shelve | {"hours": "1"} | wrong).status == 400
        assert ask(url, "/act", shelve | {"hours": "1", "asset": "T2"}).status == 404
    assert room.alarm("T1").state == "unacknowledged"


def test_an_action_is_never_called_done_without_a_receipt(room):
    async def unheard(command):
        pass

    async def unsent(command):
        raise UnavailableError("Kafka took no record")

    for send, status, words in (unheard, 202, "not answered"), (unsent, 503, "Not confirmed"):
        with room.console(send=send, receipt_wait_s=0) as url:
            answer = ask(url, "/act", TEST_ALARM)
        assert (answer.status, words in answer.text) == (status, True)


@pytest.mark.parametrize("asset", [*AWKWARD_NAMES, ".."])
def test_a_name_stays_text_in_the_csv_and_its_file_name(room, asset):
    for hours_ago in (2, 1, 0):
        room.hears(asset, ["normal"], hours_ago=hours_ago)
    with room.console() as url:
        answer = ask(url, link("/trends.csv", name=asset))

    rows = list(csv.DictReader(answer.text.splitlines()))
    assert [row["asset"] for row in rows] == ["'=1+1" if asset == "=1+1" else asset] * 2
    assert float(rows[0]["flux/all/level [mT]"]) > 0
    assert re.fullmatch(
        r'attachment; filename="\w+-\w{8}\.csv"', answer.getheader("Content-Disposition")
    )


def test_with_a_certificate_it_serves_https(room, tmp_path):
    ca, certificate, key = Authority(tmp_path).issue("console").files

    with room.console(
        tls=Tls(certificate=certificate, key=key).context(ssl.Purpose.CLIENT_AUTH)
    ) as url:
        trust = ssl.create_default_context(cafile=ca)
        with closing(HTTPSConnection(url.split("/")[2], context=trust)) as connection:
            connection.request("GET", "/")
            assert b"<h1>Fleet" in connection.getresponse().read()
    with pytest.raises(BadInputError, match="PEM"):
        Tls(certificate=certificate).context()
