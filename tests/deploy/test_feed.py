"""`coilwatch feed`. The runs of the chart and of Compose send it through a gateway."""

import signal
import subprocess
import sys
from threading import Event

import pytest

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.schema import protobuf, topics
from coilwatch.signals.readings import Reading
from coilwatch_cli.demo.feed import history, simulated_fleet
from tests.deployment import PATIENCE_S, eventually

NOW_NS = 1_800_000_000 * 10**9


def test_the_past_is_backfill_and_long_enough_for_a_default_baseline():
    batches = history(simulated_fleet()[:1], NOW_NS, Event())
    readings = [item for batch in batches for item in batch if isinstance(item, Reading)]

    times_ns = [reading.time_ns for reading in readings]
    assert times_ns == sorted(set(times_ns))
    assert times_ns[-1] < NOW_NS
    assert (times_ns[-1] - times_ns[0]) / 1e9 > Commissioning.duration_s
    assert len(readings) > Commissioning.observations
    assert all(reading.backfill for reading in readings)


def test_it_sends_every_transformer_until_it_is_stopped(deploy):
    with deploy() as deployment:
        cluster = deployment.cluster
        flags = ["--brokers", cluster.brokers, "--prefix", cluster.prefix, "--no-history"]
        command = [sys.executable, "-m", "coilwatch_cli", "feed", *flags, "--every-s", "3600"]

        def senders():
            records = deployment.records(topics.SAMPLES)
            return {protobuf.read_sample_record(record.value).asset for record in records}

        feed = subprocess.Popen(command)
        try:
            eventually(lambda: len(senders()) == 5)
            feed.send_signal(signal.SIGTERM)
            assert feed.wait(PATIENCE_S) == 0
        finally:
            feed.kill()

        assert senders() == {f"sim-T{number}" for number in range(1, 6)}


@pytest.mark.parametrize("every_s", ["0", "nan"])
def test_a_pace_that_cannot_be_kept_is_refused(coilwatch, every_s):
    assert "--every-s" in coilwatch("feed", "--every-s", every_s, status=2).stderr
