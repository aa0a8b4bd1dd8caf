"""Renders the Helm chart, and finds things in what comes out."""

import json
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/helm/coilwatch"
EVERYTHING = yaml.safe_load(Path(__file__).with_name("everything.yaml").read_text())
"""Values that turn every option on."""


def template(values, release="coilwatch"):
    command = ["helm", "template", release, CHART, "--namespace", "plant", "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(values=None, release="coilwatch"):
    done = template(values or {}, release)
    assert done.returncode == 0, done.stderr
    return Manifest(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))


def nested(path, value):
    """Return the values that `--set path=value` would give."""
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def component(resource):
    return resource["metadata"]["labels"].get("app.kubernetes.io/component")


def container(pod):
    (only,) = pod["spec"]["containers"]
    return only


def environment(pod):
    return {v["name"]: v["value"].replace("$$", "$") for v in container(pod)["env"] if "value" in v}


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


class Manifest(list):
    def named(self, kind):
        return {r["metadata"]["name"]: r for r in self if r["kind"] == kind}

    def by_component(self, *kinds):
        return {component(r): r for r in self if r["kind"] in kinds}

    @property
    def pods(self):
        owners = self.by_component("Deployment", "StatefulSet", "Job")
        templates = {name: owner["spec"]["template"] for name, owner in owners.items()}
        return templates | self.by_component("Pod")

    def reach(self, host, port):
        """Return the component and the port at which a call to a Service's name arrives."""
        name, namespace, _ = host.split(".")
        service = self.named("Service")[name]
        assert service["metadata"]["namespace"] == namespace
        (target,) = (p["targetPort"] for p in service["spec"]["ports"] if p["port"] == port)
        (pod,) = (pod for pod in self.pods.values() if selects(service["spec"]["selector"], pod))
        return component(pod), port_named(pod, target)


def port_named(pod, name):
    (number,) = (p["containerPort"] for p in container(pod)["ports"] if p["name"] == name)
    return number
