"""From records to what a page says, with the time given."""

import json
import re
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.broker.partitioning import partition_of
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alarm, AssetCondition, Evidence, Heartbeat, Nameplate, Opinion
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Trend
from coilwatch_console.escaping import file_stem
from coilwatch_console.pages import charts, ranking
from coilwatch_console.pages.contexts import Focus, Visit, asset_page, fleet_page
from coilwatch_console.store.database import Database
from coilwatch_console.store.read_model import ReadModel
from tests.console.room import FAULTY_STORY

NOW = datetime(2030, 1, 10, tzinfo=UTC)


def condition(asset, *alarms, health="normal", design=""):
    empty = {"models": [], "baselines": [], "temperatures_c": {}, "receipts": []}
    unknown = {"heard": None, "load_pu": None, "voltage_pu": None}
    return AssetCondition(
        asset=asset,
        sequence=0,
        time=NOW,
        health=health,
        nameplate=Nameplate(design=design),
        alarms=list(alarms),
        **empty | unknown,
    )


def alarm(label, **fields):
    meaning = meaning_of(label)
    return Alarm(
        incident=label,
        condition=label,
        category=meaning.category,
        severity=meaning.severity,
        raised=NOW,
        evidence=Evidence(summary=meaning.words),
        **fields,
    )


def take(view, topic, document, seconds=0):
    time = NOW + timedelta(seconds=seconds)
    view.take(Record(topic, 0, 0, int(time.timestamp() * 1e9), b"", document.to_bytes()), time)


def beat(view, partition, seconds, **lags_s):
    fields = {"partitions": 2, "time": NOW, "assets": 1, "absent_models": []}
    heartbeat = Heartbeat(partition=partition, caught_up=not lags_s, **fields | lags_s)
    take(view, topics.HEARTBEATS, heartbeat, seconds)


def fleet_at(view, seconds, search=""):
    return fleet_page(view, Visit(NOW + timedelta(seconds=seconds), None), search)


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

    pages = fleet_at(view, 0), asset_page(view, Visit(NOW, None), blind, Focus())

    assert all("Every sensor is flat." in page for page in pages)
    assert not any("0.37" in page or "99%" in page for page in pages)
    assert pages[1].count("Out of date: on data from 3 days ago") == 2


def test_an_advisory_puts_a_unit_on_the_watch_list_and_asks_for_no_acknowledgement():
    view = ReadModel(1)
    listed = condition("T1", alarm("dc_bias")).model_copy(update={"watch_list": True})
    take(view, topics.CONDITION, listed)
    beat(view, 0, 0)

    page = fleet_at(view, 0)

    assert statuses(page) == ["normal"]
    assert "1 on the watch list" in page
    assert "1 unacknowledged" not in page


def test_the_fleet_is_ranked_by_need_of_attention():
    ranked = [
        condition("z", alarm("loose_bolts"), alarm("arc"), health="alarm"),
        condition("y", alarm("arc", acknowledged=True), health="alarm"),
        condition("x", alarm("loose_bolts"), health="alarm"),
        condition("w", alarm("arc", shelved_until=NOW), health="alarm"),
        condition("c", alarm("sensor_dead")),
        condition("d", health="unknown"),
        condition("b"),
        condition("a", alarm("arc", out_of_service=True), health="out_of_service"),
    ]
    view = ReadModel(1)
    beat(view, 0, 0)
    everything = [condition("coilwatch", alarm("inference_absent")), *reversed(ranked)]

    rows = ranking.rank_fleet(everything, view.heartbeats.health(NOW), {})

    assert [row.condition for row in rows] == ranked
    assert [c.asset for c, _ in ranking.other_alarms(everything)] == ["coilwatch", "c"]


def test_a_long_fleet_is_cut_short_but_never_before_an_alarm():
    view = ReadModel(1)
    for number in range(300):
        alarms = [alarm("arc")] * (number < 250)
        take(view, topics.CONDITION, condition(f"T{number}", *alarms))

    assert fleet_at(view, 0).count('<tr id="asset-') == 250
    assert "50 more" in fleet_at(view, 0)
    assert re.findall(r'<tr id="asset-(\w+)', fleet_at(view, 0, "t299")) == ["T299"]


def test_a_unit_that_is_faulty_from_the_start_stands_out_among_its_own_design(room):
    for unit, label in enumerate(["normal", "normal", "short_lower", "normal"]):
        room.hears(f"T{unit}", [label], unit)
    view = room.view

    page = room.call(fleet_page, view, Visit(datetime.now(UTC), None), "")
    oddest, *others = ranking.rank_like_units(view.conditions.values(), view.indicators).values()

    assert re.findall(r'<tr id="asset-(\w+)', page)[0] == oddest.name == "T2"
    assert oddest.score >= 1 > others[0].score
    assert page.count("commissioning, 8%") == 4
    apart = [condition(asset, design=asset) for asset in view.conditions]
    assert ranking.rank_like_units(apart, view.indicators) == {}


def test_bad_records_are_counted_and_leave_the_pages_standing(room):
    room.hears("T1", FAULTY_STORY)
    view, now = ReadModel(1), datetime.now(UTC)
    read = (topics.CONDITION, topics.SNAPSHOTS, topics.ALERTS, topics.EVIDENCE, topics.HEARTBEATS)
    latest = {record.topic: record for record in room.records if record.topic in read}
    for record in room.records:
        view.take(record, now)
    whole = asset_page(view, Visit(now, None), view.conditions["T1"], Focus())

    for record in latest.values():
        view.take(replace(record, value=record.value[:-9]), now)
    snapshot = json.loads(latest[topics.SNAPSHOTS].value)
    for damage in ({"indicators": {}}, {"expected": {"flux/1/1f": 1}}, {"window_base64": "é"}):
        value = json.dumps(snapshot | damage).encode()
        view.take(replace(latest[topics.SNAPSHOTS], value=value), now)

    page = asset_page(view, Visit(now, None), view.conditions["T1"], Focus())
    assert "8 record(s) could not be read" in page
    assert page.partition("<main")[2] == whole.partition("<main")[2]


def test_late_records_of_an_hour_merge_by_count_and_old_hours_are_forgotten():
    database, earlier = Database(), NOW - timedelta(days=401)
    database.add_trend(Trend(asset="T", hour=NOW, means={"a": 1, "b": 7}, counts={"a": 3, "b": 1}))
    database.add_trend(Trend(asset="T", hour=earlier, means={"b": 2}, counts={"b": 1}))
    database.add_trend(Trend(asset="T", hour=NOW, means={"a": 5}, counts={"a": 1}))
    database.add_trend(Trend(asset="T", hour=NOW))
    database.add_trend(Trend(asset="U", hour=NOW, means={"a": 9}, counts={"a": 1}))

    hours = database.hours("T")
    assert hours.times_s.tolist() == [earlier.timestamp(), NOW.timestamp()]
    merged = dict(zip(hours.names, hours.means.T, strict=True))
    np.testing.assert_equal(merged, {"a": [np.nan, 2], "b": [2, 7]})
    database.forget_old("T", NOW)
    assert database.hours("T").times_s.tolist() == [NOW.timestamp()]


def test_history_takes_no_room_on_the_heap():
    view, means = ReadModel(1), {f"series {number}": 1.0 for number in range(60)}
    tracemalloc.start()
    for hour in range(1000):
        take(view, topics.TRENDS, Trend(asset="T", hour=NOW + timedelta(hours=hour), means=means))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert view.database.hours("T").means.shape == (1000, 60)
    assert held < 1000 * 60 * 4 / 2


@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=5))
def test_an_axis_holds_its_values_between_few_ticks(values):
    scale, ticks = charts.upward(values)

    slack = 1e-8 * (scale.high - scale.low)
    assert scale.low - slack <= min(values) <= max(values) <= scale.high + slack
    assert 2 <= len({text for _, text in ticks}) == len(ticks) <= 7


@pytest.mark.parametrize("peak", [0, 4321, 9599])
def test_a_year_drawn_small_keeps_a_single_peak_and_a_gap(peak):
    xs, ys = charts.across(0, 9600)(np.arange(9600)), np.full(9600, 50.0)
    ys[peak] = 9
    kept = (xs < 100) | (xs > 110)

    path = charts.trace(xs[kept], ys[kept], gap=2)

    assert f"{xs[peak]:g},9" in path
    assert path.count("M") == 2
    assert path.count(",") <= 2 * charts.WIDTH


@given(st.text(min_size=1, max_size=128))
def test_a_file_name_is_plain_and_tells_names_apart(name):
    assert re.fullmatch(r"[A-Za-z0-9]\w{0,39}-\w{8}", file_stem(name), re.ASCII)
    assert len({file_stem(name + end).lower() for end in ("/a", "_a", "_A")}) == 3
