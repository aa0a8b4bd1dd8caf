"""From what a sender gives the gateway to the alarm, through the local pipeline."""

import asyncio
import json

import pytest

from coilwatch.schema import topics
from coilwatch.stream.local import ManualClock
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_gateway.inputs.mqtt_payloads import read_payload
from tests.windowing.partition import NOW_NS, S, blocks_of, noise


class Site:
    def __init__(self):
        self.clock, self.records = ManualClock(NOW_NS), []
        self.pipeline = LocalPipeline(publish=self.records.append, clock=self.clock)

    def send(self, items):
        assert not asyncio.run(self.pipeline.push(items))

    def wait(self, seconds):
        self.clock.now_ns += seconds * S
        asyncio.run(self.pipeline.tick())

    def raised(self):
        alerts = (json.loads(one.value) for one in self.records if one.topic == topics.ALERTS)
        return {a["condition"]: a["evidence"]["sensors"] for a in alerts if a["event"] == "raised"}


@pytest.mark.parametrize("broken", [None, float("nan"), "Err"])
def test_a_broken_probe_raises_sensor_dead_and_hides_no_hot_winding(broken):
    site = Site()
    for _ in range(3):
        site.wait(10)
        sent = {"time": site.clock.now_ns / S, "temperatures_c": {"A": 190, "B": broken}}
        site.send(read_payload("T1", "reading", json.dumps(sent).encode()))

    raised = site.raised()
    assert "winding_hot" in raised
    assert raised["sensor_dead"] == ["temperature (B)"]


@pytest.mark.parametrize("block_s", [0.25, 1])
def test_a_gateway_that_is_cut_off_in_a_capture_raises_no_sensor_dead(block_s):
    blocks = blocks_of(noise(5), block_s=block_s)
    for cut in range(1, min(len(blocks), 16)):
        site = Site()
        site.send(blocks[:cut])
        site.wait(60)
        site.send(blocks[cut:])

        assert site.raised() == {}
        assert sum(record.topic == topics.WINDOWS for record in site.records) == 31
