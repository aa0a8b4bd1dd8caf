"""Each command applies once, and its receipt tells what came of it."""

import json

import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import HOUR, Partition
from tests.release.stored_topics import STOPPED_NS, held

HOT = {"temperatures_c": {"A": 140}}


def test_no_command_is_applied_twice_however_many_follow_it(site):
    site.captures(at=[0])
    sent = [site.commands("relearn"), *(site.commands("test") for _ in range(300))]
    site.captures(at=[10])
    site.restart()
    events = len(site.events)

    site.delivers(sent)

    assert len(site.events) == events
    assert len(site.settled().baselines) == 1


def test_commands_whose_ids_the_release_had_dropped_are_not_applied_again():
    (state,) = [json.loads(r.value) for r in held(topics.ALERTING_STATE) if r.key == b"T2"]
    state["obeyed"] = [f"{n:016x}" for n in range(256)]
    site = Partition()
    site.stored = {b"T2": json.dumps(state).encode()}
    site.restart()
    long_ago = STOPPED_NS / 1e9 - 1_800_000_000 - HOUR

    site.delivers([Command(id="old", asset="T2", action="relearn", by="a")], arrived=long_ago)
    assert len(site.condition("T2").baselines) == 1

    site.commands("relearn", asset="T2")
    assert site.condition("T2").baselines == []


def test_a_command_that_was_refused_for_an_unknown_asset_stays_refused(site):
    early = site.commands("relearn")
    assert "no asset is called" in site.dead_letters[0].reason
    assert site.values(topics.CONDITION) == []

    site.restart()
    site.captures(at=[0])
    site.delivers([early])
    assert len(site.settled().baselines) == 1


@pytest.mark.parametrize(
    ("action", "refusal"),
    [
        ("acknowledge", "already acknowledged; shift A sent acknowledge at 2027-01-15 08:00 UTC"),
        ("close", "is closed, or is not this asset's; shift A sent close"),
        ("remove_from_service", "already out of service; shift A"),
    ],
)
def test_the_second_of_two_operators_is_told_who_was_first(site, action, refusal):
    site.reads(at=[0, 10], **HOT)
    incident = {"incident": site.alarm("winding_hot").incident}
    for by in ("shift A", "shift B"):
        site.commands(action, by=by, note=f"seen by {by}", **incident)

    first, second = site.condition().receipts
    assert first.refusal is None
    assert refusal in second.refusal
    assert [alert.by for alert in site.alerts] == [None, "shift A"]


def test_a_removed_asset_closes_its_incidents_and_leaves_every_topic():
    site = Partition(Fleet(listed={"T1": Policy()}))
    site.captures(at=[0])
    site.reads(at=[0, 10], **HOT)
    site.commands("remove_asset")
    site.restart()
    site.waits(until=1000 * HOUR)

    assert site.events == ["winding_hot raised", "winding_hot closed"]
    assert site.values(topics.CONDITION)[-1] == site.values(topics.SNAPSHOTS)[-1] == b""
    assert {key.split(b"\0")[1] for key in site.stored if key != b"T1"} == {b"commands"}
    assert site.heartbeat.assets == 0


def test_a_removed_asset_that_sends_again_goes_on_counting_and_stays(site):
    site.reads(at=[0, 10], **HOT)
    removal = site.commands("remove_asset")
    site.reads(at=[20, 30], **HOT)
    site.delivers([removal])

    assert [alert.sequence for alert in site.alerts] == [1, 2, 3]
    assert site.alarm("winding_hot").active
