"""What holds of the pipeline in memory, on a box and through Kafka alike."""

import time

from coilwatch.schema import topics
from coilwatch.signals.readings import Reading
from tests.transformers import blocks_in, captures_of

S = 10**9


def overheating(asset):
    start_ns = time.time_ns() - 5 * S
    return [Reading(asset, start_ns + n * S, temperatures_c={"A": 138 + n / 2}) for n in range(3)]


def events(pipeline, asset, count):
    pipeline.wait_for(lambda: len(pipeline.json(topics.ALERTS, asset)) >= count)
    return [
        (a["sequence"], a["condition"], a["event"]) for a in pipeline.json(topics.ALERTS, asset)
    ]


def test_the_same_input_gives_the_same_windows_and_alerts(in_memory, on_box, through_kafka):
    items = blocks_in(captures_of("same", ["normal", "arc"])) + overheating("same")
    for pipeline in (in_memory, on_box, through_kafka):
        assert pipeline.push(items) == []
        assert events(pipeline, "same", 1) == [(1, "winding_hot", "raised")]

    windows = through_kafka.values(topics.WINDOWS, "same")
    (theirs,) = through_kafka.json(topics.ALERTS, "same")
    for pipeline in (in_memory, on_box):
        assert len(pipeline.windows("same")) == 2
        assert pipeline.values(topics.WINDOWS, "same") == windows
        (ours,) = pipeline.json(topics.ALERTS, "same")
        for field in ("id", "incident", "time", "severity", "evidence"):
            assert ours[field] == theirs[field]


def test_what_is_sent_twice_counts_once(pipeline):
    blocks, readings = blocks_in(captures_of("twice", ["normal"])), overheating("twice")
    pipeline.push(blocks + blocks + readings + readings)
    (raised,) = pipeline.wait_for(lambda: pipeline.json(topics.ALERTS, "twice"))
    for id_, action in (("a", "test"), ("a", "test"), ("b", "acknowledge")):
        pipeline.command("twice", id=id_, action=action, incident=raised["incident"])

    assert events(pipeline, "twice", 3) == [
        (1, "winding_hot", "raised"),
        (2, "test", "raised"),
        (3, "winding_hot", "acknowledged"),
    ]
    assert len(pipeline.windows("twice")) == 1


def test_a_bad_request_or_record_is_set_aside_and_the_next_is_judged(pipeline):
    (future,) = captures_of("bad", ["normal"], start_ns=time.time_ns() + 86_400 * S)
    (refusal,) = pipeline.push(blocks_in([future])[:1])
    for topic in (topics.SAMPLES, topics.WINDOWS, topics.COMMANDS):
        pipeline.produce(topic, "bad", b"\xff")
    pipeline.push(overheating("bad"))

    assert "future" in refusal
    assert events(pipeline, "bad", 1) == [(1, "winding_hot", "raised")]
    pipeline.wait_for(lambda: len(pipeline.json(topics.DEAD_LETTERS, "bad")) >= 4)
    assert sorted(
        (a["service"], a["topic"]) for a in pipeline.json(topics.DEAD_LETTERS, "bad")
    ) == [
        ("alerting", "commands"),
        ("alerting", "windows"),
        ("gateway", "samples"),
        ("windowing", "samples"),
    ]


def test_a_restart_within_a_capture_loses_and_repeats_nothing(pipeline):
    ((capture, blocks),) = captures_of("restarted", ["normal"], seconds=1)
    half = len(blocks) // 2
    pipeline.push(blocks[:half] + overheating("restarted"))
    (raised,) = pipeline.wait_for(lambda: pipeline.json(topics.ALERTS, "restarted"))
    assert 0 < len(pipeline.windows("restarted")) < capture.windows

    pipeline.restart()
    pipeline.push(blocks[half:])
    pipeline.wait_for(lambda: len(pipeline.windows("restarted")) >= capture.windows)
    pipeline.command("restarted", id="a", action="acknowledge", incident=raised["incident"])

    windows = pipeline.windows("restarted")
    assert [(one.index, one.defects) for one in windows] == [
        (n, {}) for n in range(capture.windows)
    ]
    assert events(pipeline, "restarted", 2) == [
        (1, "winding_hot", "raised"),
        (2, "winding_hot", "acknowledged"),
    ]
