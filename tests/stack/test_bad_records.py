"""No record, and no output, stops a partition."""

import asyncio
import json

import pytest

from coilwatch.broker.topic_reader import TopicReader
from coilwatch.schema import topics
from coilwatch.stream import partition_task
from coilwatch.stream.position import POSITION_KEY, Position
from tests.deployment import eventually
from tests.stack.echo import JOB, echoed, echoing, losses, send


@pytest.fixture
def site(deploy):
    with deploy(partitions=1) as deployment:
        yield deployment


def test_a_record_that_raises_or_yields_too_much_is_set_aside_alone(site):
    send(site, "a", "poison", "b", "oversized", "c")
    send(site, "poison", "x", topic=topics.COMMANDS)

    with echoing(site):
        echoed(site, "x")
        assert sorted(echoed(site, "c")) == ["a", "b", "c", "x"]
        reported = sorted(loss["topic"] for loss in losses(site, 3))

    letters = sorted((d["topic"], d["offset"]) for d in site.json(topics.DEAD_LETTERS))
    assert letters == [("commands", 0), ("samples", 1), ("trends", None)]
    assert reported == ["commands", "samples", "trends"]
    # What the failed calls had counted in memory is gone. The oversized record was processed.
    assert max(echo["count"] for echo in site.json(topics.TRENDS)) == 5


def test_with_nothing_to_skip_the_service_is_left_running(site, coilwatch):
    where = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
    with echoing(site):
        send(site, "a")
        echoed(site, "a")
        for more in ([], ["--offset", 0], ["--offset", 5]):
            refused = coilwatch("dead-letters", "skip", "windowing", 0, *more, *where, status=2)
            assert "no record waiting" in refused.stderr

    with TopicReader(site.cluster, 1) as reader:
        stored = [r.value for r in reader.read_to_end(JOB.state) if r.key == POSITION_KEY]
    # A command that takes a partition over stores the position under no replica's name.
    assert len({Position.from_bytes(value).writer for value in stored}) == 1


def test_an_operator_skips_a_record_on_which_the_service_hangs(site, coilwatch, monkeypatch):
    monkeypatch.setattr(partition_task, "_REVOKED_WITHIN_S", 0.1)
    in_hand = []

    async def hang(records):
        in_hand.extend(record.value for record in records)
        while b"hang" in in_hand and not site.records(topics.DEAD_LETTERS):
            await asyncio.sleep(0.1)

    where = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
    with echoing(site, before=hang):
        send(site, "a")
        echoed(site, "a")
        send(site, "hang", "b")
        eventually(lambda: b"hang" in in_hand)

        assert "offset 1, of T1" in coilwatch("dead-letters", "skip", "windowing", 0, *where).stdout

        assert echoed(site, "b") == ["a", "b"]
        assert "operator set aside offsets 1 to 1" in losses(site)[0]["summary"]
    listed = json.loads(coilwatch("dead-letters", "list", "--json", *where).stdout)
    assert (listed["offset"], listed["reason"]) == (1, "an operator skipped it")
