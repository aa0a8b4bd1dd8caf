"""Whatever Kafka forgets, nothing is processed twice, and nothing is passed over unreported."""

import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from prometheus_client import REGISTRY

from coilwatch.broker.admin import create_topics, open_admin
from coilwatch.schema import topics
from coilwatch.stream import partition_log
from coilwatch_cli.doctor.workers import check_losses
from tests.deployment import eventually
from tests.stack.echo import JOB, echoed, echoing, losses, send


@pytest.fixture
def site(deploy):
    with deploy(partitions=1) as deployment:
        yield deployment


def place(site, topic):
    return TopicPartition(site.cluster.name(topic), 0)


def verdicts(site):
    return [result.status for result in check_losses(site.cluster, 1, JOB)]


def make_anew(site, topic):
    with open_admin(site.cluster) as admin:
        admin.delete_topics([site.cluster.name(topic)])
    eventually(lambda: create_topics(site.cluster, 1, 1))
    site.reconnect()


def test_expired_offsets_repeat_no_command_and_no_record(site):
    send(site, "a")
    send(site, "relearn", topic=topics.COMMANDS)
    with echoing(site):
        echoed(site, "a"), echoed(site, "relearn")
    with open_admin(site.cluster) as admin:
        group = site.cluster.group(JOB.service)
        admin.delete_groups([group])
        assert not admin.list_group_offsets(group)[group]
    send(site, "b")
    send(site, "acknowledge", topic=topics.COMMANDS)

    with echoing(site):
        echoed(site, "b")
        assert sorted(echoed(site, "acknowledge")) == ["a", "acknowledge", "b", "relearn"]
    assert (site.json(topics.ALERTS), verdicts(site)) == ([], ["ok"])


@pytest.mark.parametrize("has_expired", [False, True])
def test_it_goes_on_from_the_offsets_of_version_0_1(site, monkeypatch, has_expired):
    monkeypatch.setattr(partition_log, "_APPLIED_WITHIN_NS", 0)
    send(site, "processed", "waiting")
    send(site, "applied", topic=topics.COMMANDS)
    site.produce(JOB.state, "count", b"2")
    offsets = {place(site, topics.SAMPLES): OffsetAndMetadata(1, "1")}
    offsets |= {} if has_expired else {place(site, topics.COMMANDS): OffsetAndMetadata(1, "")}
    group = site.cluster.group(JOB.service)
    with closing(KafkaConsumer(bootstrap_servers=site.cluster.brokers, group_id=group)) as release:
        release.commit(offsets)
    time.sleep(0.002)
    send(site, "new", topic=topics.COMMANDS)

    with echoing(site):
        echoed(site, "waiting")
        assert sorted(echoed(site, "new")) == ["new", "waiting"]


@pytest.mark.parametrize("left", [["d"], []])
def test_retention_that_passes_unread_records_is_reported(site, left):
    def counted():
        return REGISTRY.get_sample_value("coilwatch_data_losses_total", {"topic": "samples"})

    send(site, "a")
    with echoing(site):
        echoed(site, "a")
    send(site, "b", "c", *left)
    with open_admin(site.cluster) as admin:
        admin.delete_records({place(site, topics.SAMPLES): 3})
    before = counted()
    assert verdicts(site) == ["failed"]

    with echoing(site):
        (loss,) = losses(site)
        send(site, "e")
        assert echoed(site, "e") == ["a", *left, "e"]
    assert "Offsets 1 to 2 were deleted" in loss["summary"]
    assert (len(losses(site)), counted(), verdicts(site)) == (1, before + 1, ["failed"])


def test_a_topic_that_is_made_anew_is_read_from_its_start(site):
    with echoing(site):
        send(site, "a", "b", "c")
        echoed(site, "c")
        make_anew(site, topics.SAMPLES)
        send(site, "d")

        assert echoed(site, "d") == ["a", "b", "c", "d"]
        assert [loss["topic"] for loss in losses(site)] == ["samples"]


def test_a_state_topic_that_is_made_anew_is_reported_and_repeats_nothing(site):
    send(site, "a")
    send(site, "relearn", topic=topics.COMMANDS)
    with echoing(site):
        echoed(site, "a"), echoed(site, "relearn")
    make_anew(site, JOB.state)
    send(site, "b")

    with echoing(site):
        assert sorted(echoed(site, "b")) == ["a", "b", "relearn"]
        assert [loss["topic"] for loss in losses(site)] == [JOB.state.name]


def test_an_output_topic_that_is_made_anew_is_reported(site):
    with echoing(site):
        send(site, "a")
        echoed(site, "a")
        make_anew(site, topics.TRENDS)
        send(site, "b")

        assert [loss["topic"] for loss in losses(site)] == ["trends"]


def test_a_lost_tail_is_reported_even_when_the_log_has_grown_past_it_again(site, kafka):
    with echoing(site):
        send(site, "a", "b", "c")
        send(site, "x", "y", topic=topics.COMMANDS)
        echoed(site, "c"), echoed(site, "y")
        kafka.kill()
        kafka.cut_log(site.cluster.name(topics.SAMPLES), 0, offset=2)
        kafka.cut_log(site.cluster.name(topics.COMMANDS), 0, offset=1)
        kafka.start()
        site.reconnect()
        send(site, "d", "e", "f")
        send(site, "z", topic=topics.COMMANDS)

        echoed(site, "z")
        assert sorted(echoed(site, "f")) == [*"abcdefxyz"]
        assert sorted(loss["topic"] for loss in losses(site, 2)) == ["commands", "samples"]
