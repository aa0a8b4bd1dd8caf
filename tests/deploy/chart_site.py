"""A site that has installed the chart, with a secured Kafka, and local processes for pods."""

import json
import re
import secrets
import shutil
import ssl

from coilwatch.broker.cluster import Cluster, Login
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.models.bundle import SHIPPED
from coilwatch.serving.credentials import Tls
from coilwatch_console.api.tokens import issue_token
from coilwatch_console.scada.opcua_security import make_identity
from coilwatch_console.web.users import set_user
from tests.deploy.chart import container, environment, port_named, render
from tests.deploy.containers import LocalContainers, fetch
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
        "console": {
            "tokensSecret": "tokens",
            "opcua": {"clientsSecret": "scada"},
            "modbusServer": {"allow": ["127.0.0.1"]},
            "notifications": {"secret": "notify"},
        },
        "maintenance": {"enabled": True},
        "alerting": {"fleet": "asset,name\nsim-T4,Lifts\n"},
        "inference-convnext": {
            "bundle": {"volume": {"persistentVolumeClaim": {"claimName": "models"}}, "path": "v2"}
        },
    },
}
_PATTERNS = {"literal": "LITERAL", "prefix": "PREFIXED"}


def _as_kafka_name(strimzi_name):
    return re.sub(r"(?<=.)([A-Z])", r"_\1", strimzi_name).upper()


class Site:
    """Does the work of Strimzi, of whoever makes the Secrets, and of the kubelet."""

    def __init__(self, folder, mailbox):
        self.manifest = render(VALUES)
        self.brokers_ca, self.services_ca, self.senders_ca = (
            Authority(folder / name) for name in ("brokers-ca", "services-ca", "senders-ca")
        )
        self.kafka = SecuredKafka(folder / "kafka", free_port(), self.brokers_ca)
        self.containers = LocalContainers(folder, self._reach)
        self.containers.ports["kafka", 9093] = int(self.kafka.scram_address.split(":")[1])
        set_user(folder / "users.json", "operator", "a long password")
        self.mailbox, self.token = mailbox, issue_token(folder / "tokens.json", "dcs", False)
        (folder / "scada").mkdir()
        self.scada_files = make_identity(folder / "scada", "127.0.0.1")
        self.secrets = {
            "tokens": {"tokens.json": (folder / "tokens.json").read_text()},
            "scada": {"clients.pem": ssl.DER_cert_to_PEM_cert(self.scada_files[0].read_bytes())},
            "notify": {"urls": f"# The shift\n{mailbox.url()}\n"},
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
                (
                    _as_kafka_name(operation),
                    _as_kafka_name(r["type"]),
                    r["name"],
                    _PATTERNS[r["patternType"]],
                )
                for acl in user["spec"]["authorization"]["acls"]
                for r in [acl["resource"]]
                for operation in acl["operations"]
            ]
            self.kafka.allow(name, rights)

    def start(self, name, *arguments, called=None):
        """With arguments, do as `kubectl exec` would. Beside a service, it needs another name."""
        pod = self.manifest.pods[name]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {}
        for mount in container(pod)["volumeMounts"]:
            folder = mounts[mount["mountPath"]] = self.containers.folder / name / mount["name"]
            folder.mkdir(parents=True, exist_ok=True)
            if not called:
                self._fill(folder, volumes.get(mount["name"], {}))
        command = ["coilwatch", *(arguments or container(pod)["args"])]
        self.containers.start(called or name, command, environment(pod), mounts)

    def passes(self, name, probe):
        pod = self.manifest.pods[name]
        get = container(pod)[probe]["httpGet"]
        address = self.containers.address(name, port_named(pod, get["port"]))
        return fetch(f"http://{address}{get['path']}") is not None

    def address_of(self, service, port):
        return self.containers.address(*self.manifest.reach(f"{service}.plant.svc", port))

    def as_user(self, name):
        login = Login(f"coilwatch-{name}", self.secrets[f"coilwatch-{name}"]["password"])
        tls = Tls(ca=self.brokers_ca.certificate).context()
        return Cluster(self.kafka.scram_address, tls=tls, login=login)

    def records(self, topic):
        with TopicReader(Cluster(self.kafka.address), VALUES["topics"]["partitions"]) as reader:
            return [json.loads(record.value) for record in reader.read_to_end(topic)]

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
