"""From records to what a page says, with the time given."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.broker.partitioning import partition_of
from coilwatch.schema import topics
from coilwatch.schema.alarms import Opinion
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.documents import unix_ns
from coilwatch.schema.faults import group_faults
from coilwatch.signals.readings import Reading
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_console.escaping import file_stem
from coilwatch_console.pages.asset_pages import overview_page, trends_page
from coilwatch_console.pages.trend_choice import TrendChoice
from coilwatch_console.pages.visit import Visit
from coilwatch_console.store.like_units import compare_fleet
from coilwatch_console.store.read_model import ReadModel
from tests.console.records import NOW, alarm, beat, condition, fleet_at, listed, take
from tests.console.room import FAULTY_STORY

GONE = {"active": False, "cleared": NOW + timedelta(minutes=5)}


def overview(view, asset, now=NOW):
    return overview_page(view, Visit(now), view.rows[asset], TrendChoice())


def statuses(page):
    return re.findall(r'class="status (\w+)"', page)


def test_a_dead_pipeline_never_looks_like_a_quiet_fleet():
    view = ReadModel(2)
    for partition in (0, 1):
        asset = next(name for name in "ABCDEFGH" if partition_of(name, 2) == partition)
        take(view, topics.CONDITION, condition(asset))
    assert "No heartbeat has come" in fleet_at(view, 0)

    beat(view, 0, 0)
    beat(view, 1, 0)
    assert statuses(fleet_at(view, 30)) == ["normal", "normal"]
    assert "not being watched" not in fleet_at(view, 30)

    beat(view, 0, 30)
    assert statuses(fleet_at(view, 40)) == ["not_watched", "normal"]
    assert "Part of the fleet is not being watched" in fleet_at(view, 40)
    assert statuses(fleet_at(view, 600)) == ["not_watched", "not_watched"]
    assert "Heartbeats from alerting stopped 9 min ago" in fleet_at(view, 600)


@pytest.mark.parametrize(
    ("lag", "banner"),
    [("behind_s", "Alerting is behind"), ("windowing_behind_s", "Windowing is stopped or behind")],
)
def test_no_unit_reads_normal_behind_a_backlog(lag, banner):
    view = ReadModel(1)
    take(view, topics.CONDITION, condition("T1"))

    beat(view, 0, 0, **{lag: 600})
    assert statuses(fleet_at(view, 1)) == ["not_watched"]
    assert f"{banner}</b> by 10 min" in fleet_at(view, 1)

    beat(view, 0, 10, **{lag: 12})
    assert statuses(fleet_at(view, 11)) == ["normal"]
    assert banner not in fleet_at(view, 11)


def test_an_old_verdict_is_shown_with_its_age_and_without_its_score():
    then = NOW - timedelta(days=3)
    judged = {"label": "normal", "time": then, "stale": True}
    empty = {"sensors": ["vibration"], "awaiting": "", "departures": [], "likely_causes": []}
    blind = condition("T1", health="unknown").model_copy(
        update={
            "reason": "Every sensor is flat.",
            "baselines": [BaselineStatus(score=0.37, progress=1, **empty | judged)],
            "models": [
                Opinion(
                    model="gaf", version="1", confidence=0.99, source_weights={}, votes=[], **judged
                )
            ],
        }
    )
    view = ReadModel(1)
    take(view, topics.CONDITION, blind)
    beat(view, 0, 0)

    pages = fleet_at(view, 0), overview(view, "T1")

    assert all("Every sensor is flat." in page for page in pages)
    assert not any("0.37" in page or "99%" in page for page in pages)
    assert pages[1].count("Out of date: on data from 3 days ago") == 2


def test_an_advisory_puts_a_unit_on_the_watch_list_and_asks_for_no_acknowledgement():
    view = ReadModel(1)
    watched = condition("T1", alarm("dc_bias")).model_copy(update={"watch_list": True})
    take(view, topics.CONDITION, watched)
    beat(view, 0, 0)

    page = fleet_at(view, 0)

    assert statuses(page) == ["normal"]
    assert "<b>1</b> Watch list" in page
    assert "1 unacknowledged" not in page


@pytest.mark.parametrize(
    ("alarms", "faults"),
    [
        ([alarm("abnormal_change", ["short_lower"]), alarm("short_middle")], [2]),
        ([alarm("abnormal_change"), alarm("loose_bolts"), alarm("loose_winding")], [3]),
        ([alarm("hum_change"), alarm("loose_bolts"), alarm("arc")], [1, 2]),
        ([alarm("winding_hot"), alarm("overload"), alarm("winding_overheated")], [3]),
        ([alarm("abnormal_change", ["loose_bolts"]), alarm("arc")], [1, 1]),
        ([alarm("abnormal_change"), alarm("winding_hot")], [1, 1]),
        ([alarm("abnormal_change", raised=NOW + timedelta(days=1)), alarm("arc", **GONE)], [1, 1]),
        ([alarm("sensor_dead"), alarm("abnormal_change"), alarm("arc")], [2, 1]),
    ],
)
def test_only_the_incidents_of_one_fault_are_joined(alarms, faults):
    for ordered in (alarms, alarms[::-1]):
        found = group_faults(ordered)

        assert [len(fault.alarms) for fault in found] == faults
        assert found[0].lead.condition != "abnormal_change"


def test_the_fleet_is_ranked_by_need_of_attention():
    ranked = [
        condition("z", alarm("loose_bolts"), alarm("arc")),
        condition("y", alarm("arc", **GONE)),
        condition("x", alarm("arc", acknowledged=True)),
        condition("w", alarm("loose_bolts")),
        condition("v", alarm("arc", shelved_until=NOW)),
        condition("c", alarm("sensor_dead")),
        condition("d", health="unknown"),
        condition("b"),
        condition("a", alarm("arc", out_of_service=True), health="out_of_service"),
    ]
    view = ReadModel(1)
    beat(view)
    take(view, topics.CONDITION, condition("coilwatch", alarm("inference_absent")), *ranked[::-1])

    page = fleet_at(view)

    assert listed(page) == [one.asset for one in ranked]
    assert re.findall(r'id="cause-(\w+)', page) == ["inference_absent", "sensor_dead"]


def test_standing_alarms_keep_no_new_one_off_the_first_page():
    view = ReadModel(1)
    standing = [condition(f"T{n}", alarm("arc", acknowledged=True)) for n in range(5)]
    take(view, topics.CONDITION, *standing, condition("new", alarm("loose_bolts")))

    first, second = (
        re.findall(r'id="fault-([a-z_]+)', fleet_at(view, faults_page=n)) for n in "12"
    )

    assert (first, second) == (["arc"] * 4 + ["loose_bolts"], ["arc"])


def test_a_shelved_unit_is_counted_and_a_blind_one_shows_its_monitoring_alarm():
    view = ReadModel(1)
    blind = condition("T2", alarm("sensor_dead"), health="unknown", reason="It is blind.")
    take(view, topics.CONDITION, condition("T1", alarm("arc", shelved_until=NOW)), blind)

    page = fleet_at(view)

    assert "<b>1</b> Shelved" in page
    assert re.search("It is blind.*Monitoring: Sensor gives no usable signal", page, re.DOTALL)


def test_the_hot_probe_is_drawn_at_once_and_an_overtaken_estimate_is_marked():
    pipeline, view = LocalPipeline(clock=lambda: unix_ns(NOW)), ReadModel(1)
    beat(view)

    def reads(ago_s, **probes):
        cool = dict.fromkeys("ABCW", 80.0)
        reading = Reading("T1", unix_ns(NOW) - ago_s * 10**9, temperatures_c=cool | probes)
        asyncio.run(pipeline.push([reading]))
        take(view, topics.CONDITION, pipeline.conditions()["T1"])

    reads(30)
    assert "Out of date" not in overview(view, "T1")
    reads(20, W=140.0)
    reads(10, W=141.0)

    assert "Out of date" in overview(view, "T1")
    for page in (overview_page, trends_page):
        assert "latest 141" in page(view, Visit(NOW), view.rows["T1"], TrendChoice())


def test_a_page_stays_small_however_many_are_in_alarm():
    view = ReadModel(1)
    alarms = [[alarm("arc"), alarm("abnormal_change"), alarm("sensor_silent")] for _ in range(600)]
    take(view, topics.CONDITION, *(condition(f"T{n}", *some) for n, some in enumerate(alarms)))

    pages = [fleet_at(view, page=str(number)) for number in range(1, 13)]

    assert max(map(len, pages)) < 100_000
    assert [asset for page in pages for asset in listed(page)] == [f"T{n}" for n in range(600)]
    assert "600 unacknowledged" in pages[0]
    assert listed(fleet_at(view, page="99")) == listed(pages[-1])
    assert listed(fleet_at(view, page="²", sort="-nothing", state="?")) == listed(pages[0])


def test_a_unit_that_is_faulty_from_the_start_stands_out_among_its_own_design(room):
    for unit, label in enumerate(["normal", "normal", "short_lower", "normal"]):
        room.hears(f"T{unit}", [label], unit)
    view = room.view

    view.like_units = compare_fleet(view.conditions.values(), view.indicators)

    oddest, *others = view.like_units.outliers.values()
    assert listed(fleet_at(view))[0] == oddest.name == "T2"
    assert listed(fleet_at(view, state="unlike")) == ["T2"]
    assert oddest.score >= 1 > others[0].score
    assert fleet_at(view).count("learning, 8%") == 4
    apart = [condition(asset, design=asset) for asset in view.conditions]
    assert compare_fleet(apart, view.indicators).outliers == {}


def test_bad_records_are_counted_and_leave_the_pages_standing(room):
    room.hears("T1", FAULTY_STORY)
    view, now = ReadModel(1), datetime.now(UTC)
    read = (topics.CONDITION, topics.SNAPSHOTS, topics.ALERTS, topics.EVIDENCE, topics.HEARTBEATS)
    latest = {record.topic: record for record in room.records if record.topic in read}
    for record in room.records:
        view.take(record, now)
    whole = overview(view, "T1", now)

    for record in latest.values():
        view.take(replace(record, value=record.value[:-9]), now)
    snapshot = json.loads(latest[topics.SNAPSHOTS].value)
    for damage in ({"indicators": {"flux/1/what": 1}}, {"window_base64": "é"}):
        value = json.dumps(snapshot | damage).encode()
        view.take(replace(latest[topics.SNAPSHOTS], value=value), now)

    page = overview(view, "T1", now)
    assert "7 record(s) could not be read" in page
    assert page.partition("<main")[2] == whole.partition("<main")[2]


@given(st.text(min_size=1, max_size=128))
def test_a_file_name_is_plain_and_tells_names_apart(name):
    assert re.fullmatch(r"[A-Za-z0-9]\w{0,39}-\w{8}", file_stem(name), re.ASCII)
    assert len({file_stem(name + end).lower() for end in ("/a", "_a", "_A")}) == 3
