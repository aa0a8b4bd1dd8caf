import json
import time

import pytest

from coilwatch.files import write_recording
from coilwatch.schema import protobuf, topics
from tests.gateway.rig import SOURCES, Gateway, hum


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    write_recording(hum(1), folder := tmp_path_factory.mktemp("second"))
    return folder


def replay(site, coilwatch, asset, *arguments):
    """Return its summary, and each block with the time at which the broker took it."""
    cluster = site.deployment.cluster
    where = "--brokers", cluster.brokers, "--prefix", cluster.prefix
    done = coilwatch("replay", *arguments, "--asset", asset, "--json", *where)
    records = [r for r in site.deployment.records(topics.SAMPLES) if r.key == asset.encode()]
    timed = [(record.appended_ns, protobuf.read_sample_record(record.value)) for record in records]
    return json.loads(done.stdout), timed


def test_replay_is_paced_from_now_with_a_capture_for_each_file(site, coilwatch, second):
    started_ns = time.time_ns()
    summary, timed = replay(site, coilwatch, "paced", second, second)

    assert summary == {"asset": "paced", "captures": 2, "windows": 12}
    first, then = dict.fromkeys(block.capture for _, block in timed)
    assert started_ns < first.origin_ns == then.origin_ns - 10**9
    for appended_ns, block in timed:
        assert appended_ns >= block.time_ns + 249 * 10**6


def test_fast_replay_ends_now(site, coilwatch, tmp_path):
    write_recording(hum(300, sources=SOURCES[:1]), tmp_path)
    started_ns = time.time_ns()
    _, timed = replay(site, coilwatch, "fast", tmp_path, "--fast", "--backfill")

    (capture,) = {block.capture for _, block in timed}
    assert started_ns < capture.origin_ns + capture.duration_ns < timed[0][0] + 10**6
    assert (len(timed), capture.backfill) == (1200, True)


def test_replay_says_what_is_missing(site, coilwatch, second, closed_port):
    def failure(*flags):
        return coilwatch("replay", second, "--asset", "T1", "--fast", *flags, status=1).stderr

    nowhere = f"127.0.0.1:{closed_port}"
    assert f"no Kafka broker answers at {nowhere}" in failure("--brokers", nowhere)
    assert f"the gateway at {nowhere}" in failure("--gateway", nowhere)
    brokers = site.deployment.cluster.brokers
    assert "Run `coilwatch topics`" in failure("--brokers", brokers, "--prefix", "unmade")


def test_replay_reports_a_gateways_refusal_and_its_full_spool(no_kafka, coilwatch, tmp_path):
    write_recording(hum(30), tmp_path / "long")
    with Gateway(no_kafka, tmp_path, "--spool-mb", 1, "--max-assets", 1) as gateway:
        command = "replay", tmp_path / "long", "--fast", "--gateway", gateway.address, "--asset"

        assert "spool of 1 MB is full" in coilwatch(*command, "T1", status=1).stderr
        assert "limit of 1 assets" in coilwatch(*command, "T2", status=2).stderr
