"""What a processor is told of time and lag, and what a backfill may hold up."""

import asyncio
import time
from dataclasses import replace
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from coilwatch.schema import protobuf, topics
from coilwatch.schema.documents import utc
from coilwatch.schema.records import BEHIND_AFTER_NS, Record
from coilwatch.signals.readings import Reading
from coilwatch.stream.jobs import ALERTING
from coilwatch.stream.position import Backlog, Progress
from coilwatch.stream.upstream import Upstream
from tests.deployment import eventually
from tests.stack.echo import echoed, echoing, losses, send

S = 10**9


@pytest.fixture
def site(deploy):
    with deploy(partitions=1) as deployment:
        yield deployment


def test_time_passes_on_a_partition_that_is_never_without_lag(site):
    async def feed(_):
        """Two more are in the log whenever one is finished."""
        await asyncio.to_thread(send, site, "more")
        await asyncio.sleep(0.1)

    send(site, "first", "second")
    with echoing(site, before=feed) as run:
        eventually(lambda: len({tick.log_time_ns for tick in run.ticks if tick.caught_up}) >= 3)


def test_alerting_learns_of_windowings_losses_and_that_it_has_stopped(site):
    send(site, "poison")
    with echoing(site, replace(ALERTING, takes_commands=False)) as alerting:
        with echoing(site):
            told = losses(site, 2)
        stopped_ns = time.monotonic_ns()

        def has_noticed():
            behind_ns = alerting.ticks[-1].upstream_behind_ns
            return behind_ns > 4 * S and behind_ns > time.monotonic_ns() - stopped_ns - 4 * S

        eventually(has_noticed)
    assert told[0] == told[1]
    assert len(losses(site)) == 2


@pytest.mark.parametrize(("is_back_s", "first_judged_behind_s"), [(153, None), (999, 165)])
def test_windowing_is_not_blamed_for_an_outage_that_it_shared(is_back_s, first_judged_behind_s):
    upstream, judged_behind_s = Upstream(0), []
    for now_s in [*range(30), *range(150, 200)]:
        if now_s < 30 or now_s >= is_back_s:
            done = {"behind_ns": 0, "processed": 0, "delayed_assets": 0, "writes": now_s}
            upstream.note(Progress(time=utc(time.time_ns()), losses=(), **done), now_s * S)
        if upstream.can_be_judged(now_s * S) and upstream.behind_ns(now_s * S) > BEHIND_AFTER_NS:
            judged_behind_s.append(now_s)

    assert min(judged_behind_s, default=None) == first_judged_behind_s


def test_live_records_pass_a_backfill_and_each_asset_keeps_its_order(site):
    async def slowly(records):
        await asyncio.sleep(0.005 * len(records))

    def reading(asset, number, backfill=False):
        return Reading(asset, number + 1, load_pu=0.5, backfill=backfill)

    sent = [reading("old", number, backfill=True) for number in range(200)]
    sent += [reading("old", 200), reading("live", 0)]
    site.send(sent)
    values = [protobuf.write_sample_record(item).decode("latin-1") for item in sent]

    with echoing(site, before=slowly) as run:
        echoed(site, values[-1])
    with echoing(site):
        order = echoed(site, values[-2])

    assert order.index(values[-1]) < 100
    assert [value for value in order if value != values[-1]] == values[:-1]
    assert {b"old"} in [tick.delayed for tick in run.ticks]


def test_a_backfill_that_was_passed_over_is_lag_and_a_report_says_that_it_lacks_it(site, coilwatch):
    may_go_on, in_hand = Event(), []

    async def hold_up_backfill(records):
        in_hand.extend(record for record in records if record.key == b"old")
        while in_hand and not may_go_on.is_set():
            await asyncio.sleep(0.05)

    def lag():
        labels = {"topic": "samples", "partition": "0"}
        return REGISTRY.get_sample_value("coilwatch_consumer_lag", labels)

    def is_warned():
        where = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
        said = coilwatch("report", "--csv", "unused.csv", *where, status=2).stderr
        return "still waiting to be processed" in said

    site.send([Reading("old", number + 1, load_pu=0.5, backfill=True) for number in range(60)])
    site.send([Reading("live", number + 1, load_pu=0.5) for number in range(20)])
    with echoing(site, before=hold_up_backfill):
        eventually(lambda: in_hand and lag() == 60)
        assert is_warned()
        may_go_on.set()
        eventually(lambda: lag() == 0 and not is_warned())


@given(st.lists(st.tuples(st.sampled_from([b"A", b"B", b"C"]), *[st.booleans()] * 3), max_size=60))
def test_the_backlog_gives_each_record_once_and_in_its_assets_order(script):
    log, given_out, backlog = [], [], Backlog()

    def read_delayed():
        due = backlog.due()
        stretch = due.offsets[:3]
        given_out.extend(log[offset] for offset in stretch if due.holds(log[offset]))
        return backlog.advance(due.delays, stretch.stop)

    for key, is_backfill, is_busy, has_time in script:
        log.append(Record(topics.SAMPLES, 0, len(log), 0, key, b"old" * is_backfill))
        backlog, live = backlog.divert(log[-1:], lambda record: bool(record.value), is_busy)
        given_out += live
        if has_time and backlog.delays:
            backlog = read_delayed()
        again = [replace(record, reread=True) for record in log]
        assert [r.offset for r in backlog.divert(again, bool, True)[1]] == sorted(
            record.offset for record in given_out
        )
    while backlog.delays:
        backlog = read_delayed()

    assert sorted(given_out, key=lambda r: r.key) == sorted(log, key=lambda r: r.key)
