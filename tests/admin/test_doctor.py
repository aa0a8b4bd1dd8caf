import json
import shutil
import time

from kafka.admin import ConfigResource

from coilwatch.broker.admin import open_admin
from coilwatch.models.bundle import SHIPPED
from coilwatch.schema import topics
from coilwatch.signals.readings import Reading
from coilwatch_cli.doctor.workers import check_clock
from tests.deployment import eventually


def troubles(done):
    """On a busy machine the test's few readings are soon overdue, so sensors are left out."""
    findings = (f for f in map(json.loads, done.stdout.splitlines()) if f["check"] != "sensors")
    return [(f["status"], f["check"], f["text"]) for f in findings if f["status"] != "ok"]


def test_it_passes_a_working_installation_and_names_each_fault(deploy, coilwatch, tmp_path):
    with deploy().start("gaf", "convnext", "gateway", "windowing", "alerting") as site:
        services = site.services
        where = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
        doctor = "doctor", "--json", *where, "--gateway", services["gateway"].address
        doctor += "--probe", f"127.0.0.1:{services['windowing'].metrics_port}"
        site.send([Reading("T1", time.time_ns(), 0.5)])

        alert = json.loads(coilwatch("test-alarm", "--json", *where).stdout)
        assert (alert["category"], alert) == ("test", site.alerts()[0])
        assert troubles(coilwatch(*doctor, "--gaf", services["gaf"].address)) == []

        services["gaf"].kill()
        site.send([Reading("fast", time.time_ns() + 40 * 10**9, 0.5)])
        site.produce(topics.SAMPLES, "T1", b"no record")
        eventually(lambda: site.records(topics.DEAD_LETTERS))
        for name in ("gateway", "windowing"):
            services[name].process.terminate()
            services[name].process.wait()
        with open_admin(site.cluster) as admin:
            state = site.cluster.name(topics.ALERTING_STATE)
            admin.alter_configs([ConfigResource("TOPIC", state, {"cleanup.policy": "delete"})])
        shutil.copytree(SHIPPED / "gaf", tmp_path / "gaf")
        (tmp_path / "gaf" / "vibration.onnx").write_bytes(b"cut")
        eventually(lambda: any(beat["absent_models"] for beat in site.json(topics.HEARTBEATS)))
        swapped = "--gaf", services["convnext"].address, "--model", tmp_path / "gaf"

        found = troubles(coilwatch(*doctor, *swapped, status=1))

    expected = [
        ("failed", "topics", "cleanup.policy=delete. Set compact"),
        ("failed", "windowing", "no replica"),
        ("failed", "inference", "cannot reach gaf"),
        ("warning", "clocks", "fast (+"),
        ("warning", "letters", "dead-letters list"),
        ("failed", "bundles", "checksum"),
        ("failed", "gateway", "does not answer"),
        ("failed", "inference", "serves convnext"),
        ("failed", "probes", "Is it running?"),
    ]
    assert [each[:2] for each in found] == [each[:2] for each in expected]
    for (_, _, text), (_, _, words) in zip(found, expected, strict=True):
        assert words in text


def test_with_nothing_running_it_says_what_to_start(deploy, coilwatch):
    with deploy() as site:
        where = "--brokers", site.cluster.brokers, "--prefix"

        no_topics = coilwatch("doctor", *where, "misspelt", status=1)
        no_alarm = coilwatch("test-alarm", "--timeout-s", 1, *where, site.cluster.prefix, status=1)

    assert "Run `coilwatch topics`" in no_topics.stdout
    assert "Is alerting running?" in no_alarm.stderr


def test_a_clock_is_judged_on_both_sides():
    assert [check_clock("it", s).status for s in (-9, -1, 1, 9)] == [
        "warning",
        "ok",
        "ok",
        "warning",
    ]
    assert "9 s behind" in check_clock("it", -9).text
