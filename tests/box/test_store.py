"""The SQLite store, and the bound on its folder."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.storage.sqlite_log import FILE_NAME, SqliteLog
from coilwatch.storage.sqlite_topics import SqliteTopics
from coilwatch.stream.local import MemoryLog, ReadPosition
from coilwatch_cli.box.disk_budget import DiskBudget, Retention, size_of

DAY_NS = 86_400 * 10**9
MB = 10**6

outputs = st.builds(
    Output,
    st.sampled_from([topics.SAMPLES, topics.CONDITION]),
    st.sampled_from([b"a", b"b", b"a\0b"]),
    st.binary(max_size=2),
)


@pytest.fixture
def log(tmp_path):
    with closing(SqliteLog(tmp_path, create=True)) as opened:
        yield opened


@given(commits=st.lists(st.tuples(st.lists(outputs, max_size=30), st.floats(0, 1)), max_size=5))
def test_it_holds_what_memory_does_and_a_follower_misses_no_change(tmp_path_factory, commits):
    folder, memory, followed = tmp_path_factory.mktemp("store"), MemoryLog(), {}
    with closing(SqliteLog(folder, create=True)) as log, SqliteTopics(folder).reader() as reader:
        for now_ns, (written, share) in enumerate(commits):
            end, rewind = log.end(topics.SAMPLES), log.position(topics.SAMPLES).rewind
            position = ReadPosition(topics.SAMPLES, rewind + int(share * (end - rewind)), end)
            for one in (log, memory):
                one.commit(written, now_ns, position)
            followed |= {r.key: r.value for r in reader.read_to_end(topics.CONDITION)}

            unread = topics.SAMPLES, position.rewind, 200
            assert log.read(*unread) == memory.read(*unread)
            assert log.latest(topics.CONDITION) == memory.latest(topics.CONDITION)
            assert {k: v for k, v in followed.items() if v} == memory.latest(topics.CONDITION)


def test_a_commit_that_fails_half_way_leaves_nothing(log):
    def failing():
        yield Output(topics.ALERTS, b"T1", b"{}")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        log.commit(failing(), 1)

    assert (log.read(topics.ALERTS, 0, 9), log.end(topics.ALERTS)) == ([], 0)


def test_a_file_of_another_kind_or_version_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / FILE_NAME).write_bytes(b"no database" * 100)
    with pytest.raises(BadInputError, match="Restore a backup"):
        SqliteLog(tmp_path, create=True)
    assert path.read_bytes() == b"no database" * 100

    path.unlink()
    with closing(sqlite3.connect(path)) as later:
        later.execute("PRAGMA user_version = 2")
    with pytest.raises(BadInputError, match="version 2"):
        SqliteLog(tmp_path, create=True)


def test_records_expire_by_their_topic_and_no_offset_is_used_again(log, tmp_path):
    kept = topics.ALERTS, topics.DEAD_LETTERS, topics.SAMPLES, topics.CONDITION
    log.commit([Output(topic, b"T1", b"{}") for topic in kept], DAY_NS)
    log.commit([Output(topics.CONDITION, b"removed", b"")], DAY_NS)
    retention = Retention(log, DiskBudget(tmp_path, 100 * MB))

    def held_after(days):
        asyncio.run(retention.expire((1 + days) * DAY_NS))
        return [len(log.read(topic, 0, 9)) for topic in kept]

    assert [held_after(days) for days in (13, 15, 401)] == [
        [1, 1, 1, 2],
        [1, 0, 1, 1],
        [0, 0, 1, 1],
    ]
    assert log.offsets(topics.ALERTS) == range(1, 1)


def test_at_the_bound_the_oldest_history_goes_aloud_and_no_alert_does(log, tmp_path):
    retention = Retention(log, DiskBudget(tmp_path, 100 * MB))
    with capture_logs() as logged:
        for day in range(1, 31):
            history = [Output(t, b"T1", bytes(50_000)) for t in (topics.EVIDENCE, topics.TRENDS)]
            log.commit([*history * 40, Output(topics.ALERTS, b"T1", b"{}")], day * DAY_NS)
            asyncio.run(retention.make_room())
            assert size_of(tmp_path) < 90 * MB
            assert retention.has_room()

    assert log.offsets(topics.ALERTS) == range(30)
    for topic in (topics.EVIDENCE, topics.TRENDS):
        assert 18 * DAY_NS < log.appended_ns(topic, 0) < 25 * DAY_NS
    assert {line["topic"] for line in logged} == {"evidence", "trends"}


def test_a_lower_bound_shrinks_the_file_and_one_too_low_for_the_state_stops_samples(log, tmp_path):
    log.commit([Output(topics.TRENDS, b"T1", bytes(MB))] * 30, 1)
    log.commit([Output(topics.ALERTING_STATE, b"%d" % n, bytes(MB)) for n in range(8)], 1)
    retention = Retention(log, DiskBudget(tmp_path, 20 * MB))

    with capture_logs():
        asyncio.run(retention.make_room())
    log.reuse_journal()

    assert log.path.stat().st_size < 9 * MB
    assert len(log.latest(topics.ALERTING_STATE)) == 8
    assert not retention.has_room()
