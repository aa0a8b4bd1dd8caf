"""The chart in a real API server, which checks each resource as a cluster would."""

import json

import pytest

from tests.deploy.api_server import api_server
from tests.deploy.chart import CHART, EVERYTHING, Manifest, container, environment, render

OPERATORS = {
    "KafkaTopic": "kafka.strimzi.io",
    "KafkaUser": "kafka.strimzi.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
    "Certificate": "cert-manager.io",
}
KINDS = ",".join(["deploy,sts,job,svc,cm,pdb,hpa,netpol", *OPERATORS])


def definition(kind, group):
    """A stand-in for an operator's own definition. It takes any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes"), "plant") as kubernetes:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        metadata = {"name": "plant", "labels": labels}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        kubernetes.create([namespace, *(definition(*pair) for pair in OPERATORS.items())])
        kubernetes.run("kubectl", "wait", "crd", "--all", "--for=condition=Established")
        yield kubernetes


def test_it_installs_upgrades_rolls_back_and_leaves_the_topics(kubernetes):
    def live():
        ours = "--selector=app.kubernetes.io/instance=north"
        return Manifest(
            json.loads(kubernetes.run("kubectl", "get", KINDS, ours, "-ojson"))["items"]
        )

    upgrade = "helm", "upgrade", "north", CHART, "--values", "-"
    notes = kubernetes.run("helm", "install", "north", CHART)
    installed = live()
    assert "north-coilwatch-console-users: users.json" in notes
    assert len(installed.pods) == 7
    assert "helm.sh/hook: test" in kubernetes.run("helm", "get", "hooks", "north")

    # A Job, and the claims of a StatefulSet, cannot be changed.
    kubernetes.run(*upgrade, given={"image": {"tag": "next"}})
    assert {container(pod)["image"] for pod in live().pods.values()} == {"coilwatch:next"}

    values = json.loads(json.dumps(EVERYTHING))
    del values["components"]["gateway"]["spool"], values["components"]["console"]["history"]
    kubernetes.run(*upgrade, given=values)
    upgraded = live()
    assert environment(upgraded.pods["windowing"])["COILWATCH_LATENESS_S"] == "2.5"
    assert {r["kind"] for r in upgraded} >= {"HorizontalPodAutoscaler", *OPERATORS}

    values["topics"]["partitions"] = 24
    assert "the count cannot change" in kubernetes.attempt(*upgrade, given=values).stderr

    kubernetes.run("helm", "rollback", "north", "1")
    back = live()
    for name in set(installed.pods) - {"topics"}:
        assert back.pods[name] == installed.pods[name]
    for kind in ("NetworkPolicy", "Deployment", "PodDisruptionBudget"):
        specs = [{n: r["spec"] for n, r in m.named(kind).items()} for m in (back, installed)]
        assert specs[0] == specs[1]
    assert {r["kind"] for r in back} == {r["kind"] for r in installed} | {"KafkaTopic"}

    kubernetes.run("helm", "uninstall", "north")
    assert {r["kind"] for r in live()} == {"KafkaTopic"}


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_every_pod_is_admitted_under_the_restricted_standard(kubernetes, values):
    pods = []
    for name, pod in render(values).pods.items():
        pod["metadata"]["name"] = name
        if claim := {"gateway": "spool", "console": "history"}.get(name):
            pod["spec"]["volumes"].append({"name": claim, "emptyDir": {}})
        pods.append(pod | {"apiVersion": "v1", "kind": "Pod"})

    assert kubernetes.create(pods, "--dry-run=server").count("created") == len(pods)
    del container(pods[0])["securityContext"]
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        kubernetes.create(pods[:1], "--dry-run=server")


@pytest.mark.parametrize("release", ["n" * 53, "1.0"])
def test_any_release_name_gives_names_that_kubernetes_takes(kubernetes, release):
    manifest = render(release=release)

    assert kubernetes.create(manifest, "--dry-run=server").count("created") == len(manifest)
