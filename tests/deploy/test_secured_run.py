"""The chart's pods as local processes, on a Kafka that enforces the rights of its KafkaUsers."""

import json
import re
import secrets
import shutil
from base64 import b64encode
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError, TopicAuthorizationFailedError

from coilwatch import topics
from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster, Login
from coilwatch.broker.publisher import Publisher
from coilwatch.credentials import Tls
from coilwatch.errors import UnavailableError
from coilwatch.models.bundle import SHIPPED
from coilwatch.records import Output
from coilwatch_cli.operating.backup_file import BACKED_UP
from coilwatch_console.users import set_user
from tests.deploy.chart import container, environment, port_named, render
from tests.deploy.machine import Machine, fetch
from tests.deployment import PATIENCE_S
from tools.certificates import Authority
from tools.local_kafka import free_port
from tools.secured_kafka import SecuredKafka

MODELS = ("inference-gaf", "inference-convnext")
SERVICES = ("gateway", "windowing", "alerting", "console")
VALUES = {
    "kafka": {"tls": {"caSecret": "kafka-ca"}},
    "topics": {"partitions": 2},
    "strimzi": {"cluster": "plant", "users": True},
    "components": {
        "gateway": {"senders": "sender,asset\nsimulator,sim-*\n", "sendersCaSecret": "senders-ca"},
        "maintenance": {"enabled": True},
        "alerting": {"fleet": "asset,name\nsim-T3,Chillers\n"},
        "inference-convnext": {
            "bundle": {"volume": {"persistentVolumeClaim": {"claimName": "models"}}, "path": "v2"}
        },
    },
}
_PATTERNS = {"literal": "LITERAL", "prefix": "PREFIXED"}


def _shouted(strimzis_word):
    return re.sub(r"(?<=.)([A-Z])", r"_\1", strimzis_word).upper()


class Site:
    """Does the work of Strimzi, of whoever makes the Secrets, and of the kubelet."""

    def __init__(self, folder):
        self.manifest = render(VALUES)
        self.brokers_ca, self.services_ca, self.senders_ca = (
            Authority(folder / name) for name in ("brokers-ca", "services-ca", "senders-ca")
        )
        self.kafka = SecuredKafka(folder / "kafka", free_port(), self.brokers_ca)
        self.machine = Machine(folder, self._reach)
        self.machine.ports["kafka", 9093] = int(self.kafka.scram_address.split(":")[1])
        set_user(folder / "users.json", "operator", "a long password")
        self.secrets = {
            "kafka-ca": {"ca.crt": self.brokers_ca.certificate.read_text()},
            "senders-ca": {"ca.crt": self.senders_ca.certificate.read_text()},
            "coilwatch-console-users": {"users.json": (folder / "users.json").read_text()},
        }
        for name in (*MODELS, "gateway", "alerting", "console"):
            texts = (file.read_text() for file in self.services_ca.issue(name).files)
            keys = "ca.crt", "tls.crt", "tls.key"
            self.secrets[f"coilwatch-{name}-tls"] = dict(zip(keys, texts, strict=True))

    def create_users(self):
        for name, user in self.manifest.named("KafkaUser").items():
            self.secrets[name] = {"password": secrets.token_urlsafe()}
            self.kafka.add_user(name, self.secrets[name]["password"])
            rights = [
                (_shouted(operation), _shouted(r["type"]), r["name"], _PATTERNS[r["patternType"]])
                for acl in user["spec"]["authorization"]["acls"]
                for r in [acl["resource"]]
                for operation in acl["operations"]
            ]
            self.kafka.allow(name, rights)

    def start(self, name, *arguments):
        """With arguments, do as `kubectl exec` would."""
        pod = self.manifest.pods[name]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {}
        for mount in container(pod)["volumeMounts"]:
            folder = mounts[mount["mountPath"]] = self.machine.folder / name / mount["name"]
            folder.mkdir(parents=True, exist_ok=True)
            self._fill(folder, volumes.get(mount["name"], {}))
        command = ["coilwatch", *(arguments or container(pod)["args"])]
        self.machine.start(name, command, environment(pod), mounts)

    def passes(self, name, probe):
        pod = self.manifest.pods[name]
        get = container(pod)[probe]["httpGet"]
        address = self.machine.address(name, port_named(pod, get["port"]))
        return fetch(f"http://{address}{get['path']}") is not None

    def address_of(self, service, port):
        return self.machine.address(*self.manifest.reach(f"{service}.plant.svc", port))

    def as_user(self, name):
        login = Login(f"coilwatch-{name}", self.secrets[f"coilwatch-{name}"]["password"])
        tls = Tls(ca=self.brokers_ca.certificate).context()
        return Cluster(self.kafka.scram_address, tls=tls, login=login)

    def records(self, topic):
        settings = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
        with closing(KafkaConsumer(bootstrap_servers=self.kafka.address, **settings)) as consumer:
            consumer.assign([TopicPartition(f"coilwatch.{topic.name}", n) for n in range(2)])
            found = []
            for partition, end in consumer.end_offsets(list(consumer.assignment())).items():
                while consumer.position(partition) < end:
                    found += (r.value for batch in consumer.poll(100).values() for r in batch)
        return [json.loads(value) for value in found]

    def _reach(self, host, port):
        return (host, port) if host == "kafka" else self.manifest.reach(host, port)

    def _fill(self, folder, volume):
        for source in volume.get("projected", {}).get("sources", []):
            for item in source["secret"]["items"]:
                text = self.secrets[source["secret"]["name"]][item["key"]]
                (folder / item["path"]).write_text(text)
        if "configMap" in volume:
            data = self.manifest.named("ConfigMap")[volume["configMap"]["name"]]["data"]
            for key, text in data.items():
                (folder / key).write_text(text)
        if "persistentVolumeClaim" in volume:
            shutil.copytree(SHIPPED, folder / "v2")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    with site.machine as machine:
        try:
            site.kafka.start()
            for name in MODELS:
                site.start(name)
            site.create_users()
            site.start("topics")
            machine.finish("topics")
            for name in SERVICES:
                site.start(name)
            machine.wait_for(
                lambda: all(site.passes(n, "readinessProbe") for n in SERVICES + MODELS)
            )
            yield site
        finally:
            for process in machine.processes.values():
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
        "rounds": 22,
    }
    command = ["coilwatch", "feed", "--no-history", *(f"--{k}={v}" for k, v in flags.items())]
    site.machine.spawn("feed", command)
    site.machine.finish("feed")

    def alarms():
        return [a for a in site.records(topics.ALERTS) if a["category"] == "transformer"]

    assert {(a["asset"], a["condition"]) for a in site.machine.wait_for(alarms)} == {
        ("sim-T3", "short_middle")
    }
    conditions = {condition["asset"]: condition for condition in site.records(topics.CONDITION)}
    assert {model["model"] for model in conditions["sim-T3"]["models"]} == {"gaf", "convnext"}
    url = f"https://{site.address_of('coilwatch-console', 19080)}/"
    tls = Tls(ca=site.services_ca.certificate).context()
    signed_in = {"Authorization": "Basic " + b64encode(b"operator:a long password").decode()}
    site.machine.wait_for(lambda: "Chillers" in (fetch(url, signed_in, tls) or ""))
    assert fetch(url, {}, tls) is None


def test_helms_test_raises_a_marked_alarm(site):
    site.start("test")
    site.machine.finish("test")

    marked = [alert for alert in site.records(topics.ALERTS) if alert["category"] == "test"]
    assert [alert["event"] for alert in marked].count("raised") == 1


def test_the_maintenance_pod_has_the_rights_for_its_commands(site):
    site.start("maintenance", "doctor", "--json")
    # On a busy machine it may miss a heartbeat, and exit 1. What it may not look at, it skips.
    site.machine.processes.pop("maintenance").wait(PATIENCE_S)
    findings = [json.loads(line) for line in site.machine.log("maintenance").splitlines()]
    assert {finding["check"] for finding in findings} >= {"topics", "alerting", "letters"}
    assert {finding["check"] for finding in findings if finding["status"] == "skipped"} <= {
        "clocks"
    }

    site.start("maintenance", "backup", "/tmp/backup")
    site.machine.finish("maintenance")

    assert (site.machine.folder / "maintenance/tmp/backup").exists()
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

    site.machine.wait_for(lambda: senders() >= {"windowing", "alerting"})
    with open_admin(Cluster(site.kafka.address)) as admin:
        created = {name for name in admin.list_topics() if not name.startswith("__")}
    assert created == {f"coilwatch.{topic.name}" for topic in topics.TOPICS}


def test_each_service_is_live_logs_no_secret_and_ends_on_sigterm(site):
    names = SERVICES + MODELS
    assert all(site.passes(name, "livenessProbe") for name in names)

    for name in names:
        site.machine.processes[name].terminate()
    logs = "".join(site.machine.finish(name) for name in names)

    assert "Authoriz" not in logs
    assert not [s for s in site.secrets.values() if "password" in s and s["password"] in logs]
