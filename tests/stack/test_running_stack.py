"""One deployment of the shipped models, used as senders, control rooms and SREs use it."""

import json
import os
import re
import signal
import subprocess
import sys
from base64 import b64decode
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import urlopen

import jsonschema
import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource, ConfigResourceType

from coilwatch.broker.partitioning import partition_of
from coilwatch.files import write_recording
from coilwatch.schema import protobuf, topics
from coilwatch.serving.address import Address
from coilwatch.signals.sources import Kind
from coilwatch_gateway.replay import send_to_gateway
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.deployment import Deployment, eventually
from tests.transformers import UNSEEN_UNITS, blocks_in, captures_of
from tools.local_kafka import free_port
from tools.schemas import FOLDER

EXAMPLE = Path(__file__).parents[2] / "examples" / "control_room.py"
FAULTS = {"T-short": "short_lower", "T-arc": "arc", "T-bolts": "loose_bolts"}


@contextmanager
def running(*command):
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def fetch(url):
    try:
        with urlopen(url, timeout=10) as response:
            return json.load(response)
    except URLError:
        return None


@pytest.fixture(scope="module")
def alertmanager(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("alertmanager"), f"127.0.0.1:{free_port()}"
    (folder / "config.yml").write_text("{route: {receiver: none}, receivers: [{name: none}]}")
    flags = [f"--config.file={folder}/config.yml", f"--storage.path={folder}"]
    flags += [f"--web.listen-address={address}", "--cluster.listen-address="]
    with running("prometheus-alertmanager", *flags):
        eventually(lambda: fetch(f"http://{address}/api/v2/status"))
        yield f"http://{address}"


@pytest.fixture(scope="module")
def stack(kafka, tmp_path_factory, alertmanager):
    settings = {"COILWATCH_ALERTMANAGER": alertmanager, "COILWATCH_LATENESS_S": "300"}
    settings |= {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": "8"}
    with Deployment(
        kafka.address, tmp_path_factory.mktemp("stack"), partitions=3, **settings
    ).start() as stack:
        stories = {
            asset: captures_of(asset, ["normal"] * 8 + [label] * 5, unit)
            for unit, (asset, label) in enumerate({"T-healthy": "normal", **FAULTS}.items())
        }
        # The baselines are commissioned first, since the models take their reference from them.
        for part in (slice(8), slice(8, None)):
            captures = [capture for story in stories.values() for capture in story[part]]
            send_to_gateway(blocks_in(captures), Address.parse(stack.services["gateway"].address))
            stack.wait_until_judged([capture for capture, _ in captures])
        yield stack


def test_each_simulated_fault_raises_its_own_alarm_and_the_healthy_unit_none(stack):
    raised = [a for a in stack.alerts(event="raised") if a["asset"] in {"T-healthy", *FAULTS}]

    changed = [(asset, "abnormal_change") for asset in FAULTS]
    assert sorted((a["asset"], a["condition"]) for a in raised) == sorted(
        [*FAULTS.items(), *changed]
    )
    assert stack.conditions()["T-healthy"]["health"] == "normal"


@pytest.mark.parametrize(
    ("topic", "schema"),
    [(topics.ALERTS, "alert"), (topics.CONDITION, "condition"), (topics.HEARTBEATS, "heartbeat")],
)
def test_records_follow_their_schemas_with_times_in_utc(stack, topic, schema):
    records = stack.json(topic)

    assert records
    for record_ in records:
        jsonschema.validate(record_, json.loads((FOLDER / f"{schema}.v1.json").read_text()))
        assert record_["time"].endswith("Z")


def test_every_client_puts_an_asset_in_the_same_partition(stack):
    for topic in (topics.SAMPLES, topics.WINDOWS, topics.ALERTS, topics.CONDITION):
        places = {(record_.key.decode(), record_.partition) for record_ in stack.records(topic)}
        assert len({partition for _, partition in places}) > 1
        assert all(
            partition_of(asset, stack.partitions) == partition for asset, partition in places
        )


def test_the_topics_are_as_declared_and_their_partition_count_cannot_change(stack, coilwatch):
    flags = ["--brokers", stack.cluster.brokers, "--prefix", stack.cluster.prefix]
    assert "created" not in coilwatch("topics", *flags).stdout
    assert "cannot change" in coilwatch("topics", *flags, "--partitions", 4, status=2).stderr

    admin = KafkaAdminClient(bootstrap_servers=stack.cluster.servers)
    for topic in topics.TOPICS:
        name = stack.cluster.name(topic)
        found = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
        assert {key: found["topic"][name][key]["value"] for key in topic.config} == topic.config
    admin.close()


@pytest.mark.parametrize(
    ("topic", "service"),
    [(topics.SAMPLES, "windowing"), (topics.WINDOWS, "alerting"), (topics.COMMANDS, "alerting")],
)
def test_a_malformed_record_is_set_aside_and_the_next_is_processed(stack, topic, service):
    asset = f"T-after-bad-{topic.name}"
    captures = captures_of(asset, ["normal"])
    stack.produce(topic, asset, b"\xff not a record")
    stack.send(blocks_in(captures))
    stack.wait_until_judged([captures[0][0]])

    def letters():
        return [d for d in stack.json(topics.DEAD_LETTERS) if d["topic"] == topic.name]

    (letter,) = eventually(letters)
    assert (letter["service"], b64decode(letter["value_base64"])) == (service, b"\xff not a record")
    assert "not a" in letter["reason"]
    stack.records(topic)[:] = [r for r in stack.records(topic) if r.value != b"\xff not a record"]


def test_a_record_with_no_key_and_no_value_is_set_aside(stack):
    before = len(stack.records(topics.DEAD_LETTERS))
    with closing(KafkaProducer(bootstrap_servers=stack.cluster.servers)) as producer:
        name = stack.cluster.name(topics.SAMPLES)
        producer.send(name, key=b"T-null", value=None).get(30)
        producer.send(name, key=None, value=b"no key").get(30)

    eventually(lambda: len(stack.records(topics.DEAD_LETTERS)) == before + 2)


def transact(deployment, topic, asset, values, commit):
    settings = {"bootstrap_servers": deployment.cluster.servers, "transactional_id": asset}
    with closing(KafkaProducer(**settings)) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        for value in values:
            producer.send(deployment.cluster.name(topic), value, asset.encode()).get(30)
        producer.commit_transaction() if commit else producer.abort_transaction()


def test_alerting_never_hears_a_window_that_was_aborted(stack):
    window = stack.windows()[0]
    for capture_id, commit in ("aborted", False), ("committed", True):
        capture = replace(window.capture, asset="T-aborted", id=capture_id)
        value = protobuf.write_window_record(replace(window, capture=capture))
        transact(stack, topics.WINDOWS, "T-aborted", [value], commit)
    stack.wait_until_judged([capture])

    assert stack.assets()["T-aborted"].state.windows == 1


def test_the_last_window_closes_when_a_source_falls_silent(deploy):
    """A transaction ends the log with a marker, which must not pass for a backlog."""
    ((_, blocks),) = captures_of("T-no-flux", ["normal"])
    values = [
        protobuf.write_sample_record(block) for block in blocks if block.kind is not Kind.FLUX
    ]
    with deploy(COILWATCH_LATENESS_S="1").start("windowing") as deployment:
        transact(deployment, topics.SAMPLES, "T-no-flux", values, commit=True)

        (window,) = eventually(deployment.windows)
    assert window.defects == {Kind.FLUX: "missing"}


def test_faust_makes_no_topic_and_opens_no_port_of_its_own(stack):
    with closing(KafkaAdminClient(bootstrap_servers=stack.cluster.servers)) as admin:
        ours = {
            name for name in admin.list_topics() if re.match(rf"{stack.cluster.prefix}\b", name)
        }
    assert ours == set(map(stack.cluster.name, topics.TOPICS))

    for name in ("windowing", "alerting"):
        service = stack.services[name]
        process = Path(f"/proc/{service.process.pid}")
        held = {os.path.realpath(link).rpartition("[")[2][:-1] for link in process.glob("fd/*")}
        tables = (table.read_text() for table in process.glob("net/tcp*"))
        rows = (row.split() for table in tables for row in table.splitlines())
        listening = [row[1] for row in rows if row[3] == "0A" and row[9] in held]
        assert listening == [f"0100007F:{service.metrics_port:04X}"]


@pytest.mark.parametrize("model", ["gaf", "convnext"])
def test_grpcurl_gets_a_prediction(stack, coilwatch, tmp_path, model):
    recording = record(make_unit(UNSEEN_UNITS), State("arc", load=0.8), 0.4, 0)
    write_recording(recording, tmp_path / "recording")
    request = json.loads(coilwatch("cut", tmp_path / "recording", "--windows", 2).stdout)
    request["windows"].insert(1, request["windows"][0] | {"recipe": "another"})

    def call(method, body):
        command = ["grpcurl", "-plaintext", "-d", "@", stack.services[model].address, method]
        done = subprocess.run(
            command, input=json.dumps(body), capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert call("grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
    response = call("coilwatch.v1.InferenceService/Predict", request)
    assert response["model"] == model
    assert [p.get("label") for p in response["predictions"]] == ["arc", None, "arc"]
    assert "recipe 'another'" in response["predictions"][1]["refusal"]


def test_prometheus_scrapes_every_service(stack, tmp_path):
    jobs = [
        {"job_name": name, "static_configs": [{"targets": [f"127.0.0.1:{s.metrics_port}"]}]}
        for name, s in stack.services.items()
    ]
    config, address = tmp_path / "prometheus.yml", f"127.0.0.1:{free_port()}"
    config.write_text(json.dumps({"global": {"scrape_interval": "2s"}, "scrape_configs": jobs}))

    def jobs_with(query):
        answer = fetch(f"http://{address}/api/v1/query?{urlencode({'query': query})}")
        return {series["metric"]["job"] for series in answer["data"]["result"]} if answer else set()

    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"]
    with running("prometheus", *flags, f"--web.listen-address={address}"):
        eventually(lambda: jobs_with("up == 1") == set(stack.services))

        assert jobs_with("coilwatch_records_out_total > 0") >= {"gateway", "windowing", "alerting"}
        assert jobs_with("coilwatch_consumer_lag") == {"windowing", "alerting"}
        assert jobs_with("coilwatch_dead_letters_total") >= {"gateway", "windowing", "alerting"}
        assert jobs_with("coilwatch_inference_seconds_sum > 0") == {"gaf", "convnext"}
        assert jobs_with('coilwatch_verdicts_total{label="normal"} > 0') == {"gaf", "convnext"}
        assert jobs_with("coilwatch_sample_to_alarm_seconds_count == 6") == {"alerting"}
        eventually(lambda: jobs_with('sum by (job) (coilwatch_assets{health="alarm"}) == 3'))


def test_every_log_line_is_json_and_every_service_is_live(stack):
    for service in stack.services.values():
        lines = [json.loads(line) for line in service.log.read_text().splitlines()]
        assert lines
        assert all({"service", "event", "level", "timestamp"} <= set(line) for line in lines)
        assert service.get("/healthz")[0] == 200


def test_the_example_control_room_resynchronises_and_acknowledges_a_test_alarm(stack):
    command = [sys.executable, EXAMPLE, stack.cluster.brokers, stack.cluster.prefix]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout.splitlines()

    assert "open: T-arc arc critical unacknowledged" in lines
    assert lines[-2:] == ["event: coilwatch test raised", "event: coilwatch test acknowledged"]
    schema = json.loads((FOLDER / "command.v1.json").read_text())
    for sent in stack.json(topics.COMMANDS):
        jsonschema.validate(sent, schema)


def test_alertmanager_fires_for_a_week_and_resolves_what_is_shelved(stack, alertmanager):
    def firing():
        alerts = fetch(f"{alertmanager}/api/v2/alerts")
        return {
            a["labels"]["asset"]: a for a in alerts if a["labels"]["alertname"] in FAULTS.values()
        }

    eventually(lambda: set(firing()) == set(FAULTS))
    bolts = firing()["T-bolts"]
    assert bolts["labels"]["alertname"] == "loose_bolts"
    assert datetime.fromisoformat(bolts["endsAt"]) > datetime.now(UTC) + timedelta(days=6)

    until = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    stack.command("T-bolts", "shelve", incident=bolts["labels"]["incident"], until=until)
    eventually(lambda: set(firing()) == {"T-short", "T-arc"})


def test_a_hung_model_holds_up_no_command_and_an_absent_one_no_alarm(stack):
    gaf, incident = stack.services["gaf"], stack.alerts(condition="short_lower")[0]["incident"]
    waiting = captures_of("T-short", ["short_lower"], unit=1)
    gaf.process.send_signal(signal.SIGSTOP)
    stack.send(blocks_in(waiting))
    eventually(lambda: waiting[0][0] in {window.capture for window in stack.windows()})

    stack.command("T-short", "acknowledge", incident=incident)
    eventually(lambda: stack.alerts(asset="T-short", state="acknowledged"))
    assert (
        'coilwatch_not_judged_total{model="gaf"} 0.0'
        in stack.services["alerting"].get("/metrics")[1]
    )

    gaf.kill()
    stack.send(blocks_in(captures_of("T-late-arc", ["arc"] * 4, unit=2)))
    eventually(lambda: stack.alerts(asset="T-late-arc", condition="arc"))
    (absence,) = eventually(lambda: stack.alerts(condition="inference_absent"))
    assert (absence["category"], absence["evidence"]["sensors"]) == ("monitoring", ["gaf"])
    assert (
        'coilwatch_not_judged_total{model="gaf"} 0.0'
        not in stack.services["alerting"].get("/metrics")[1]
    )

    gaf.start()
    eventually(lambda: stack.alerts(condition="inference_absent", event="cleared"))


def test_sigterm_ends_each_service_cleanly(stack):
    for service in stack.services.values():
        service.wait_until_ready()
        service.process.terminate()

    assert [service.process.wait(60) for service in stack.services.values()] == [0] * len(
        stack.services
    )
