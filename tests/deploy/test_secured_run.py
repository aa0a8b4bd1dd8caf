"""The chart's pods as local processes, on a Kafka that enforces the rights of its KafkaUsers."""

import asyncio
import csv
import json
from base64 import b64encode
from contextlib import closing

import pytest
from asyncua import Client
from asyncua.crypto.security_policies import SecurityPolicyAes256Sha256RsaPss
from asyncua.crypto.uacrypto import CertProperties
from kafka.errors import KafkaError, TopicAlreadyExistsError, TopicAuthorizationFailedError
from pymodbus.client import ModbusTcpClient

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.serving.credentials import Tls
from coilwatch_cli.admin.backup_file import BACKED_UP
from coilwatch_console.scada.points import Quality
from tests.deploy.chart_site import MODELS, SERVICES, Site
from tests.deploy.containers import fetch
from tests.deployment import PATIENCE_S
from tests.notifications.receivers import mail_server


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        mail_server() as mailbox,
        (site := Site(tmp_path_factory.mktemp("site"), mailbox)).containers as containers,
    ):
        try:
            site.kafka.start()
            for name in MODELS:
                site.start(name)
            site.create_users()
            site.start("topics")
            containers.finish("topics")
            for name in SERVICES:
                site.start(name)
            containers.wait_for(
                lambda: all(site.passes(n, "readinessProbe") for n in SERVICES + MODELS)
            )
            yield site
        finally:
            for process in containers.processes.values():
                process.kill()
            site.kafka.stop()


def test_a_fault_sent_over_mutual_tls_raises_its_alarm(site):
    sender = site.senders_ca.issue("simulator")
    flags = {
        "gateway": site.address_of("coilwatch-gateway", 19050),
        "tls-ca": site.services_ca.certificate,
        "tls-cert": sender.certificate,
        "tls-key": sender.key,
        "every-s": 0.2,
        "rounds": 32,
    }
    command = ["coilwatch", "feed", "--no-history", *(f"--{k}={v}" for k, v in flags.items())]
    site.containers.spawn("feed", command)
    site.containers.finish("feed")

    def alarms():
        return [a for a in site.records(topics.ALERTS) if a["category"] == "transformer"]

    assert {(a["asset"], a["condition"]) for a in site.containers.wait_for(alarms)} == {
        ("sim-T4", "arc")
    }
    conditions = {condition["asset"]: condition for condition in site.records(topics.CONDITION)}
    assert {model["model"] for model in conditions["sim-T3"]["models"]} == {"gaf", "convnext"}
    url = f"https://{site.address_of('coilwatch-console', 19080)}/"
    tls = Tls(ca=site.services_ca.certificate).context()
    signed_in = {"Authorization": "Basic " + b64encode(b"operator:a long password").decode()}
    site.containers.wait_for(lambda: "Lifts" in (fetch(url, signed_in, tls) or ""))
    assert fetch(url, {}, tls) is None


def read_scada(site, asset):
    """Return an asset's alarm, with its quality, as a Modbus and an OPC UA client read it."""
    site.start("console", "modbus-map", called="export")
    rows = csv.DictReader(site.containers.finish("export").lstrip("\ufeff").splitlines())
    row = next(row for row in rows if (row["asset"], row["point"]) == (asset, "Alarm"))
    host, port = site.address_of("coilwatch-scada", 502).split(":")
    (site.containers.folder / "export.log").unlink()
    with ModbusTcpClient(host, port=int(port), timeout=PATIENCE_S) as client:
        places = row["address"], row["quality_address"]
        registers = [client.read_input_registers(int(place)).registers[0] for place in places]

    async def read():
        client = Client(f"opc.tcp://{site.address_of('coilwatch-scada', 4840)}", PATIENCE_S, 60)
        certificate, key = site.scada_files
        await client.set_security(
            SecurityPolicyAes256Sha256RsaPss, certificate, CertProperties(key, "pem")
        )
        async with client:
            read = await client.get_node(f"ns=2;s=Assets/{asset}/Alarm").read_data_value(False)
        return [read.Value.Value, read.StatusCode.name]

    return registers + asyncio.run(read())


def ask_api(site, path, token):
    url = f"https://{site.address_of('coilwatch-console', 19080)}/api/v1/{path}"
    tls = Tls(ca=site.services_ca.certificate).context()
    return json.loads(fetch(url, {"Authorization": f"Bearer {token}"}, tls) or "null")


def test_that_alarm_reaches_the_api_scada_and_one_mail(site):
    site.containers.wait_for(lambda: "serving OPC UA" in site.containers.log("console"))
    (alarm,) = ask_api(site, "alarms?category=transformer", site.token)["alarms"]

    assert (alarm["asset"], alarm["condition"]) == ("sim-T4", "arc")
    assert ask_api(site, "alarms", "wrong") is None
    # On a busy machine alerting may fall behind for a while, and the quality be bad.
    site.containers.wait_for(lambda: read_scada(site, "sim-T4")[::2] == [1, True])
    mails = site.containers.wait_for(
        lambda: [m for m in site.mailbox if "sim-T4 (Lifts): Arc" in m["Subject"]]
    )
    assert [alarm["incident"] in mail.get_content() for mail in mails] == [True]


def test_helms_test_raises_a_marked_alarm(site):
    site.start("test")
    site.containers.finish("test")

    marked = [alert for alert in site.records(topics.ALERTS) if alert["category"] == "test"]
    assert [alert["event"] for alert in marked].count("raised") == 1


def test_the_maintenance_pod_has_the_rights_for_its_commands(site):
    site.start("maintenance", "doctor", "--json")
    # On a busy machine it may miss a heartbeat, and exit 1. What it may not look at, it skips.
    site.containers.processes.pop("maintenance").wait(PATIENCE_S)
    findings = [json.loads(line) for line in site.containers.log("maintenance").splitlines()]
    assert {finding["check"] for finding in findings} >= {"topics", "alerting", "letters"}
    assert {finding["check"] for finding in findings if finding["status"] == "skipped"} <= {
        "clocks"
    }

    site.start("maintenance", "backup", "/tmp/backup")
    site.containers.finish("maintenance")

    assert (site.containers.folder / "maintenance/tmp/backup").exists()
    user = site.manifest.named("KafkaUser")["coilwatch-maintenance"]
    acls = user["spec"]["authorization"]["acls"]
    written = {acl["resource"]["name"] for acl in acls if "Write" in acl["operations"]}
    assert written >= {f"coilwatch.{topic.name}" for topic in BACKED_UP}


@pytest.mark.parametrize("name", ["topics", "test", "maintenance", *SERVICES])
def test_only_the_job_may_create_a_topic_and_only_one_of_ours(site, name):
    def refusal(topic):
        with open_admin(site.as_user(name)) as admin, pytest.raises(KafkaError) as refused:
            admin.create_topics({topic: {"num_partitions": 1, "replication_factor": 1}})
        return refused.type

    ours = TopicAlreadyExistsError if name == "topics" else TopicAuthorizationFailedError
    assert refusal("coilwatch.samples") is ours
    assert refusal("coilwatch.more") is TopicAuthorizationFailedError


@pytest.mark.parametrize(
    ("name", "allowed", "denied"),
    [("gateway", topics.DEAD_LETTERS, topics.ALERTS), ("console", topics.COMMANDS, topics.SAMPLES)],
)
def test_a_service_may_write_only_its_own_topics(site, name, allowed, denied):
    with closing(Publisher(site.as_user(name))) as publisher:
        publisher.publish_all([Output(allowed, b"T9", b"{}")])
        with pytest.raises(UnavailableError, match=r"(?i)authoriz|may not"):
            publisher.publish_all([Output(denied, b"T9", b"{}")])


def test_the_rights_suffice_to_set_bad_records_aside(site):
    with closing(Publisher(Cluster(site.kafka.address))) as publisher:
        publisher.publish_all(Output(t, b"T8", b"\xff") for t in (topics.SAMPLES, topics.WINDOWS))

    def senders():
        return {letter.get("service") for letter in site.records(topics.DEAD_LETTERS)}

    site.containers.wait_for(lambda: senders() >= {"windowing", "alerting"})
    with open_admin(Cluster(site.kafka.address)) as admin:
        created = {name for name in admin.list_topics() if not name.startswith("__")}
    assert created == {f"coilwatch.{topic.name}" for topic in topics.TOPICS}


def test_each_service_is_live_logs_no_secret_and_ends_on_sigterm_as_scada_sees(site):
    names = SERVICES + MODELS
    assert all(site.passes(name, "livenessProbe") for name in names)

    others = [name for name in names if name != "console"]
    for name in others:
        site.containers.processes[name].terminate()
    logs = "".join(site.containers.finish(name) for name in others)
    site.containers.wait_for(
        lambda: ask_api(site, "asset?asset=sim-T4", site.token)["watched"] is False
    )
    not_watched = [1, Quality.NOT_WATCHED, None, "BadDeviceFailure"]
    site.containers.wait_for(lambda: read_scada(site, "sim-T4") == not_watched)
    site.containers.processes["console"].terminate()
    logs += site.containers.finish("console")

    assert "Authoriz" not in logs
    assert site.token not in logs
    assert not [s for s in site.secrets.values() if "password" in s and s["password"] in logs]
