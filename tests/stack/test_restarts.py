"""A disturbed run must leave the topics as an undisturbed one does."""

import signal
import time
from dataclasses import replace
from itertools import chain

import pytest

from coilwatch import topics
from coilwatch.broker.partitioning import partition_of
from tests.deployment import PARTITIONS, Deployment, eventually
from tests.transformers import blocks_in, captures_of
from tools.local_kafka import free_port

SERVICES = ("gaf", "convnext", "windowing", "alerting")
# A loaded machine may pause the sender for seconds, which must not count as lost blocks.
PATIENT = {"COILWATCH_LATENESS_S": "300"}


@pytest.fixture(scope="module")
def replay():
    """Two assets of a partition, out of step, so a rewind lands inside the other's window."""
    assert partition_of("T3", PARTITIONS) == partition_of("T2", PARTITIONS)
    start_ns = time.time_ns() - 3600 * 10**9
    first = captures_of("T3", ["normal"] + ["short_middle"] * 2 + ["normal"] * 6, 1, 2, start_ns)
    second = captures_of("T2", ["normal"] * 5 + ["arc"] * 4, 2, 2, start_ns)
    a, b = blocks_in(first), blocks_in(second)
    blocks = [*a[:2], *chain.from_iterable(zip(b, a[2:], strict=False)), *b[-2:]]
    return blocks, [capture for capture, _ in first + second]


def outcome(deployment, captures):
    deployment.wait_until_judged(captures)
    windows = [(record.key, record.value) for record in deployment.records(topics.WINDOWS)]
    return windows, deployment.alerts(category="transformer"), deployment.json(topics.DEAD_LETTERS)


@pytest.fixture(scope="module")
def undisturbed(kafka, tmp_path_factory, replay):
    blocks, captures = replay
    folder = tmp_path_factory.mktemp("undisturbed")
    with Deployment(kafka.address, folder, **PATIENT).start(*SERVICES) as deployment:
        deployment.send(blocks)
        windows, alerts, dead_letters = outcome(deployment, captures)
    assert len(windows) == sum(capture.windows for capture in captures)
    assert [(alert["asset"], alert["condition"], alert["event"]) for alert in alerts] == [
        ("T3", "short_middle", "raised"),
        ("T2", "arc", "raised"),
        ("T3", "short_middle", "cleared"),
    ]
    return windows, alerts, dead_letters


def test_killing_windowing_and_alerting_mid_replay_changes_nothing(deploy, replay, undisturbed):
    blocks, captures = replay
    # Each falls inside a window of both assets, and the first while T3's votes are adding up.
    kills = {203: "windowing", 487: "alerting", 500: "windowing", 611: "alerting"}

    with deploy(**PATIENT).start(*SERVICES) as deployment:
        for number, block in enumerate(blocks):
            deployment.send([block])
            if victim := kills.get(number):
                service = deployment.services[victim]
                eventually(lambda n=number: len(deployment.windows()) >= n // 12)
                service.wait_until_ready()
                service.kill()
                service.start()
                deployment.send(blocks[number - 40 : number - 20])

        assert outcome(deployment, captures) == undisturbed


def test_a_paused_worker_that_wakes_without_its_partitions_writes_nothing(
    deploy, replay, undisturbed
):
    blocks, captures = replay
    with deploy(**PATIENT).start(*SERVICES) as deployment:
        deployment.send(blocks[:250])
        eventually(deployment.windows)
        for name in ("windowing", "alerting"):
            sleeper = deployment.services[name]
            sleeper.process.send_signal(signal.SIGSTOP)
            deployment.services[f"second {name}"] = replace(
                sleeper, process=None, metrics_port=free_port()
            )
        deployment.start("second windowing", "second alerting")
        deployment.send(blocks[250:700])
        eventually(lambda: deployment.alerts(condition="arc"))

        for name in ("windowing", "alerting"):
            deployment.services[name].process.send_signal(signal.SIGCONT)
        deployment.send(blocks[700:])

        assert outcome(deployment, captures) == undisturbed
