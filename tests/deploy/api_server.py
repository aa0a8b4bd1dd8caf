"""A real kube-apiserver and etcd on loopback. With no node and no controller, no pod runs."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.deploy.containers import LocalContainers
from tests.deployment import eventually
from tools.certificates import Authority
from tools.local_kafka import free_port, is_listening


class Kubernetes:
    def __init__(self, folder, config):
        homes = {f"HELM_{kind}_HOME": str(folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        own = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(config)}
        self._variables = homes | own

    def attempt(self, *command, given=None):
        text = None if given is None else json.dumps(given)
        return subprocess.run(
            command, input=text, env=self._variables, capture_output=True, text=True, timeout=300
        )

    def run(self, *command, given=None):
        done = self.attempt(*command, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, resources, *flags):
        listed = {"apiVersion": "v1", "kind": "List", "items": resources}
        return self.run("kubectl", "create", *flags, "--filename", "-", given=listed)


@contextmanager
def api_server(folder, namespace):
    authority = Authority(folder / "pki")
    server, signer, admin = map(authority.issue, ("server", "signer", "admin"))
    port, etcd_port = free_port(), free_port()
    etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": server.ca}
    user = {"client-certificate": admin.certificate, "client-key": admin.key}
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    config = {"apiVersion": "v1", "kind": "Config", "current-context": "test"}
    for kind, entry in {"cluster": cluster, "user": user, "context": context}.items():
        config[f"{kind}s"] = [{"name": "test", kind: entry}]
    (folder / "kubeconfig").write_text(json.dumps(config, default=str))
    kubernetes = Kubernetes(folder, folder / "kubeconfig")

    storing = {
        "data-dir": folder / "data",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    serving = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": server.certificate,
        "tls-private-key-file": server.key,
        "client-ca-file": authority.certificate,
        "anonymous-auth": "false",
        "service-account-issuer": cluster["server"],
        "service-account-key-file": signer.certificate,
        "service-account-signing-key-file": signer.key,
        "service-cluster-ip-range": "10.96.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
    }
    with LocalContainers(folder) as containers:
        containers.spawn("etcd", ["etcd", *(f"--{k}={v}" for k, v in storing.items())])
        containers.wait_for(lambda: is_listening(etcd_port))
        containers.spawn("api", ["kube-apiserver", *(f"--{k}={v}" for k, v in serving.items())])
        containers.wait_for(lambda: is_listening(port))
        eventually(lambda: kubernetes.attempt("kubectl", "get", "--raw", "/readyz").stdout == "ok")
        yield kubernetes
