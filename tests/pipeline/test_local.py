"""What only the local pipeline does: its runner's recovery, and playback in the data's time."""

import asyncio
import json
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from coilwatch.schema import topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output, Step
from coilwatch.signals.readings import Reading
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.local import LocalRunner, ManualClock, MemoryLog
from coilwatch_alerting.processor import Alerting
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_cli.local.playback import Playback
from tests.transformers import blocks_in, captures_of

START_NS = 1_700_000_000 * 10**9
ROW_NS = 600 * 10**9


class Pairing:
    """Joins each two records, and counts the pairs in its state. It raises on `!`."""

    def __init__(self, state):
        self._pairs, self._held = int(state.get(b"pairs", 0)), None

    async def process(self, records):
        outputs = []
        for record in records:
            if record.value == b"!":
                self._pairs += 100
                raise ValueError("a fault in the processor")
            if self._held is None:
                self._held = record
                continue
            self._pairs += 1
            pair = b"%d:%b%b" % (self._pairs, self._held.value, record.value)
            outputs += [Output(topics.ALERTS, b"k", pair)]
            outputs += [Output(topics.WINDOWING_STATE, b"pairs", b"%d" % self._pairs)]
            self._held = None
        return Step(outputs, self._held and self._held.offset)


@given(st.lists(st.sampled_from(["a", "b", "!", "drain", "restart"]), max_size=30))
def test_restarts_and_records_that_raise_change_no_other_result(steps):
    log, written = MemoryLog(), []
    log.listeners.append(written.append)
    runner = LocalRunner(replace(WINDOWING, batch=4), Pairing, log, ManualClock(1))
    for step in [*steps, "drain"]:
        if step == "drain":
            with capture_logs():
                asyncio.run(runner.drain())
        elif step == "restart":
            runner.restart()
        else:
            log.commit([Output(topics.SAMPLES, b"k", step.encode())], 1)

    valid = "".join(step for step in steps if step in "ab")
    pairs = [f"{n + 1}:{valid[2 * n : 2 * n + 2]}" for n in range(len(valid) // 2)]
    assert [one.value.decode() for one in written if one.topic == topics.ALERTS] == pairs
    assert sum(one.topic == topics.DEAD_LETTERS for one in written) == steps.count("!")
    assert len(log.losses()) == steps.count("!")
    if len(valid) % 2 == 0:
        held = log.read(topics.SAMPLES, log.position(topics.SAMPLES).rewind, 100)
        assert {record.value for record in held} <= {b"!"}


def test_a_command_that_raises_is_set_aside_and_reported_and_the_next_applies(monkeypatch):
    records, ticks, apply = [], [], Alerting.apply_commands

    def fail_on_the_first(processor, commands):
        return 1 / 0 if commands[0].offset == 0 else apply(processor, commands)

    monkeypatch.setattr(Alerting, "apply_commands", fail_on_the_first)
    monkeypatch.setattr(Alerting, "on_tick", lambda _, tick: ticks.append(tick) or Step())
    pipeline = LocalPipeline(publish=records.append)
    for id_ in "ab":
        asyncio.run(pipeline.command(Command(id=id_, asset="T1", action="test", by="operator")))
        asyncio.run(pipeline.tick())

    assert [alert["sequence"] for alert in alerts_among(records)] == [1]
    assert sum(record.topic == topics.DEAD_LETTERS for record in records) == 1
    assert [[loss.topic for loss in tick.losses] for tick in ticks] == [["commands"], []]


def rows(numbers, hot=()):
    for n in numbers:
        degrees = (140 if n in hot else 125) + math.sin(n)
        yield Reading("T1", START_NS + n * ROW_NS, 0.8, temperatures_c={"A": degrees})


def alerts_among(records):
    return [json.loads(record.value) for record in records if record.topic == topics.ALERTS]


def played(items):
    records = []
    playback = Playback(publish=records.append)

    async def play():
        assert await playback.feed(items) == []
        return await playback.finish()

    return asyncio.run(play()), records


def test_playback_gives_the_alerts_that_the_same_rows_give_live():
    items, live, clock = list(rows(range(100), hot=range(40, 50))), [], ManualClock()
    pipeline = LocalPipeline(publish=live.append, clock=clock)

    async def send():
        for item in items:
            clock.now_ns = item.time_ns
            await pipeline.tick()
            await pipeline.push([item])

    asyncio.run(send())
    conditions, records = played(items)

    raised, cleared = alerts_among(records)
    assert [raised, cleared] == alerts_among(live)
    assert raised["time"] == utc(items[41].time_ns).isoformat().replace("+00:00", "Z")
    assert conditions["T1"].temperatures_c == pytest.approx(items[-1].temperatures_c)


def test_a_gap_in_the_rows_is_a_silence_that_is_noticed_within_it():
    _, records = played(rows([*range(50), *range(500, 520)]))

    raised, cleared = alerts_among(records)[:2]
    assert (raised["condition"], cleared["event"]) == ("sensor_silent", "cleared")
    assert raised["time"] < utc(START_NS + 63 * ROW_NS).isoformat()


def test_recordings_are_judged_at_their_own_time_even_with_a_source_missing():
    times_ns = [START_NS + n * ROW_NS for n in range(3)]
    blocks = [b for t in times_ns for b in blocks_in(captures_of("T1", ["normal"], start_ns=t))]

    conditions, records = played(block for block in blocks if block.kind != "ultrasound")

    cut_ns = [record.appended_ns for record in records if record.topic == topics.WINDOWS]
    assert cut_ns == pytest.approx(times_ns, abs=20e9, rel=0)
    assert conditions["T1"].windows == 3
