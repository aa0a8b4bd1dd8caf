"""What the console keeps between starts, and what it does when that cannot be trusted."""

import tracemalloc
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from time import time_ns

import numpy as np
import pytest

from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output
from coilwatch.schema.trends import Trend
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SqliteTopics
from coilwatch_console.store.alarm_log import AlertQuery, IncidentQuery
from coilwatch_console.store.database import Database, LastRead
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.resuming import can_resume
from tests.console.records import NOW, alarm, alert, condition, fleet_at, record, take
from tests.console.room import FAULTY_STORY


@contextmanager
def started(folder):
    with closing(Database(folder)) as database:
        yield ReadModel(1, database)


def test_a_restart_finds_all_that_was_read_and_where_to_go_on(room, tmp_path):
    room.hears("T1", FAULTY_STORY)
    room.hears("gone", ["normal"])
    room.orders("gone", "remove_asset")
    with started(tmp_path) as view:
        view.take_batch(room.records, NOW)
        with pytest.raises(UnavailableError, match="another console"):
            Database(tmp_path)

    with started(tmp_path) as view:
        raised = room.alarm("T1")
        assert view.conditions == room.view.conditions
        assert view.indicators == room.view.indicators
        assert view.database.alarms.incident("T1", raised.incident).evidence.indicators
        assert view.database.windows.evidence("T1", raised.incident, raised.evidence.quoted_window)
        for topic in (topics.CONDITION, topics.ALERTS, topics.EVIDENCE):
            *_, last = (one for one in room.records if one.topic == topic)
            assert view.database.positions(topic) == {0: (last.offset, last.appended_ns)}


def test_a_damaged_file_is_started_afresh(tmp_path):
    (tmp_path / "console.sqlite").write_bytes(b"no database" * 1000)
    (tmp_path / "other.csv").write_text("kept")

    with started(tmp_path) as view:
        assert view.database.positions(topics.ALERTS) == {}
    assert (tmp_path / "other.csv").exists()


def test_only_the_topic_that_was_read_is_resumed(tmp_path):
    now_ns = time_ns()
    with closing(SqliteLog(tmp_path, create=True)) as log:
        log.commit([Output(topic, b"T", b"{}") for topic in [topics.ALERTS] * 3], now_ns)
        log.commit([Output(topics.CONDITION, b"T", b"{}")], now_ns - 2 * 86_400 * 10**9)
    with SqliteTopics(tmp_path).reader() as reader:
        own, old = (next(reader.read_to_end(topic)) for topic in (topics.ALERTS, topics.CONDITION))

        def resumes(topic, offset, appended_ns, partition=0):
            return can_resume(reader, topic, {partition: LastRead(offset, appended_ns)})

        assert resumes(topics.ALERTS, own.offset, own.appended_ns)
        assert not resumes(topics.ALERTS, own.offset, own.appended_ns - 10**9)
        assert not resumes(topics.ALERTS, own.offset + 99, own.appended_ns)
        assert not resumes(topics.ALERTS, own.offset, own.appended_ns, partition=3)
        assert not resumes(topics.CONDITION, old.offset, old.appended_ns)


def test_a_full_disk_holds_the_history_back_and_never_an_alarm():
    view, means = ReadModel(1), {f"series {number}": 1.0 for number in range(500)}
    hours = [Trend(asset="T", hour=NOW + timedelta(hours=n), means=means) for n in range(50)]
    batch, connection = [record(topics.TRENDS, one) for one in hours], view.database.connection
    connection.execute("PRAGMA max_page_count = 1")

    with pytest.raises(UnavailableError):
        view.take_batch(batch, NOW)
    take(view, topics.CONDITION, *(condition(f"T{n}", alarm("arc")) for n in range(100)))

    assert "100 unacknowledged" in fleet_at(view)
    assert "cannot write its history" in fleet_at(view)
    assert view.database.positions(topics.TRENDS) == view.database.positions(topics.CONDITION) == {}
    connection.execute("PRAGMA max_page_count = 10000")
    view.take_batch(batch, NOW)
    assert view.database.trends.hours("T").means.shape == (50, 500)
    assert "cannot write" not in fleet_at(view)


@pytest.mark.parametrize("is_read_first", [False, True])
def test_a_correction_counts_once_its_incident_is_closed(is_read_first):
    view, arc, closing_s = ReadModel(1), alarm("arc"), 60
    closed = {"closed": True, "finding": "arc", "time": NOW + timedelta(seconds=closing_s)}
    events = [
        record(topics.ALERTS, e) for e in (alert("T", arc), alert("T", arc, "closed", **closed))
    ]
    fields = {"asset": "T", "action": "correct_finding", "by": "e", "incident": arc.incident}

    def finding_after(finding, seconds):
        sent = [record(topics.COMMANDS, Command(id=finding, finding=finding, **fields), seconds)]
        view.take_batch(
            sent + events if is_read_first else events + sent, closed["time"].replace(year=2031)
        )
        (incident,) = view.database.alarms.incidents(IncidentQuery(), 10)
        return incident.finding

    assert finding_after("too early", closing_s - 1) == "arc"
    assert finding_after("normal", closing_s + 1) == "normal"
    assert view.database.alarms.alerts(AlertQuery("T"), 1, as_sent=True)[0].finding == "arc"


def test_late_records_of_an_hour_merge_by_count_and_old_hours_are_forgotten():
    view, earlier = ReadModel(1), NOW - timedelta(days=401)
    first = Trend(asset="T", hour=NOW, means={"a": 1, "b": 7}, counts={"a": 3}, expected=[None, 6])
    late = first.model_copy(update={"means": {"a": 5}, "counts": {}, "expected": []})
    others = [Trend(asset="T", hour=earlier, means={"b": 2}), Trend(asset="T", hour=NOW)]
    batch = [record(topics.TRENDS, one) for one in (first, late, *others)]
    batch.append(replace(record(topics.TRENDS, late.model_copy(update={"asset": "U"})), key=b"U"))
    for _ in range(2):
        view.take_batch(batch, NOW)

    hours = view.database.trends.hours("T")
    assert hours.times_s.tolist() == [earlier.timestamp(), NOW.timestamp()]
    merged = dict(zip(hours.names, hours.means.T, strict=True))
    np.testing.assert_equal(merged, {"a": [np.nan, 2], "b": [2, 7], "expected/b": [np.nan, 6]})
    list(view.database.forget_old(NOW))
    assert view.database.trends.hours("T").times_s.tolist() == [NOW.timestamp()]


def test_history_takes_no_room_on_the_heap():
    view, means = ReadModel(1), {f"series {number}": 1.0 for number in range(60)}
    tracemalloc.start()
    for hour in range(1000):
        take(view, topics.TRENDS, Trend(asset="T", hour=NOW + timedelta(hours=hour), means=means))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert view.database.trends.hours("T").means.shape == (1000, 60)
    assert held < 1000 * 60 * 4 / 2
