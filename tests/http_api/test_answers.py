"""What the API answers, with real alerting behind it."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert
from coilwatch_console.api import events, waiting
from coilwatch_console.store.read_model import ReadModel
from tests.console.room import AWKWARD_NAMES, FAULTY_STORY
from tests.http_api.client import ApiClient, alerts_in

EXAMPLE = Path(__file__).parents[2] / "examples" / "control_room_http.py"


@pytest.fixture
def api(plant):
    with plant.console() as url:
        yield ApiClient(url)


def sent_alerts(plant):
    return [Alert.from_bytes(r.value) for r in plant.records if r.topic == topics.ALERTS]


def test_open_alarms_are_alerts_until_their_incident_is_closed(plant, api):
    for asset in AWKWARD_NAMES:
        plant.overheats(asset)
    asset = AWKWARD_NAMES[2]

    listed = api.get("alarms")["alarms"]
    assert {a["id"] for a in listed} == {a.id for a in sent_alerts(plant)}
    assert listed[0]["severity"] == "critical" != listed[-1]["severity"]
    (alarm,) = api.get("alarms", asset=asset, severity="critical")["alarms"]
    api.command(asset=asset, action="acknowledge", incident=alarm["incident"])
    (alarm,) = api.get("alarms", asset=asset, severity="critical")["alarms"]
    assert Alert(**alarm) == sent_alerts(plant)[-1]
    assert (alarm["event"], alarm["state"], alarm["by"]) == ("acknowledged",) * 2 + ("program",)
    api.command(id="2", asset=asset, action="close", incident=alarm["incident"], finding="overload")
    assert api.get("alarms", asset=asset, severity="critical")["alarms"] == []
    assert (
        "170" in api.get("evidence", asset=asset, incident=alarm["incident"])["evidence"]["summary"]
    )


def test_no_asset_is_normal_once_alerting_stops(plant, api):
    plant.measures("T1", temperatures_c={"A": 60})
    assert [one["asset"] for one in api.get("assets", health="normal")["assets"]] == ["T1"]
    assert api.get("status")["watching"]

    plant.alerting_runs(False)

    asset = api.get("asset", asset="T1")
    assert (asset["health"], asset["watched"]) == ("unknown", False)
    assert api.get("assets", health="normal")["assets"] == []
    assert not api.get("status")["watching"]
    assert not api.get("alarms")["watching"]


def test_the_history_comes_whole_in_pages(plant, api):
    for asset in ("T1", "T2", "T3"):
        plant.overheats(asset)

    pages = [api.get("history", limit=4)]
    while pages[-1]["next"]:
        pages.append(api.get("history", limit=4, before=pages[-1]["next"]))

    newest_first = sorted(sent_alerts(plant), key=lambda a: (a.time, a.id), reverse=True)
    assert [a["id"] for page in pages for a in page["alerts"]] == [a.id for a in newest_first]
    assert len(pages) > 1
    assert api.get("history", since=datetime.now(UTC).isoformat())["alerts"] == []
    assert "zone" in api.get("history", 400, since="2026")["error"]
    assert "aset" in api.get("history", 400, aset="T1")["error"]


def test_trends_and_evidence_give_the_numbers_with_their_units(plant, api):
    plant.hears("T1", FAULTY_STORY[:-5], hours_ago=5)
    plant.hears("T1", FAULTY_STORY[-5:])
    alarm = plant.alarm("T1")

    trends = api.get("trends", asset="T1")
    stored = plant.call(plant.view.database.trends.hours, "T1")
    name = next(name for name in stored.names if name.startswith("vibration") and "/2f" in name)
    assert trends["series"][name]["means"] == pytest.approx(
        stored.means[:, stored.names.index(name)]
    )
    assert trends["series"][name]["unit"] == "m/s²"
    assert list(api.get("trends", asset="T1", series=[name, "none"])["series"]) == [name]
    assert api.get("trends", asset="T1", until=trends["hours"][0])["hours"] == []
    window = api.get("evidence", asset="T1", incident=alarm.incident)["window"]
    assert window["id"] == alarm.evidence.quoted_window
    assert [len(channel["points"]) for channel in window["channels"]] == [2048] * 5
    api.get("evidence", 404, asset="T1", incident=alarm.incident, window="none")


def test_a_command_applies_once_by_its_id(plant, api):
    first = api.command()

    assert api.command() == first
    assert [alert.event for alert in sent_alerts(plant)] == ["raised"]
    assert "Another command" in api.command(409, note="another")["error"]
    assert "is closed" in api.command(409, id="2", action="close", incident="none")["error"]
    assert "incident" in api.command(400, id="3", action="close")["error"]
    assert "obeyed" in api.command(400, id="4", obeyed="2026-01-01T00:00:00Z")["error"]
    api.command(404, id="5", asset="T9")


def test_a_command_that_is_not_answered_or_not_stored_says_so(plant):
    async def lose(_):
        pass

    async def fail(_):
        raise UnavailableError("Kafka is away.")

    with plant.console(send=lose, receipt_wait_s=0) as url:
        assert ApiClient(url).command(202)["applied"] is False
    with plant.console(send=fail) as url:
        assert "same id" in ApiClient(url).command(503)["error"]


def test_a_console_that_is_loading_gives_no_empty_list(plant, api, monkeypatch):
    monkeypatch.setattr(waiting, "_LOADING_S", 0)
    plant.view.loading = {topics.ALERTS}

    api.get("alarms", 503)
    assert api.get("status")["loading"] == ["alerts"]


def test_a_stream_goes_on_from_the_list_of_alarms_and_from_any_event(plant, api):
    plant.overheats("T1")
    cursor, before = api.get("alarms")["cursor"], len(sent_alerts(plant))
    plant.overheats("T2")

    with api.open("events", cursor=cursor) as stream:
        plant.overheats("T3")
        later = sent_alerts(plant)[before:]
        followed = [event for _, event in zip(later, alerts_in(stream), strict=False)]

    assert [Alert(**alert) for _, alert in followed] == later
    for passed, (place, _) in enumerate(followed, 1):
        assert ApiClient(api.url, Last_Event_ID=place).events(cursor=cursor) == followed[passed:]
    assert api.events() == []


def test_a_cursor_holds_on_another_replica_but_not_on_other_topics(plant, monkeypatch):
    monkeypatch.setattr(events, "REPLICA_LAG_S", 0)
    for asset in ("T1", "T2", "T3"):
        plant.overheats(asset)
    records = [record for record in plant.records if record.topic == topics.ALERTS]
    spread = [replace(r, partition=n % 2, offset=n) for n, r in enumerate(records)]

    def replica(records):
        plant.view = plant.call(ReadModel, 2)
        for record in records:
            plant.call(plant.view.take, record, datetime.now(UTC))
        return plant.console()

    with replica(spread) as url:
        first = ApiClient(url).events(cursor="0.0")
    with replica(spread[1::2] + spread[::2]) as url:
        rest = ApiClient(url).events(cursor=first[2][0])
    assert len(first) == len(records)
    assert sorted(a["id"] for _, a in rest) == sorted(a["id"] for _, a in first[3:])
    with replica([replace(r, offset=r.offset + 2) for r in spread]) as url:
        assert "/alarms" in ApiClient(url).get("events", 410, cursor=first[2][0])["error"]


def test_the_example_lists_the_alarms_and_acknowledges_a_test(plant, api):
    plant.overheats("T1")

    command = [sys.executable, EXAMPLE, api.url]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    assert "open: T1 winding_overheated critical unacknowledged\n" in lines
    assert lines.endswith("event: coilwatch test raised\nevent: coilwatch test acknowledged\n")
