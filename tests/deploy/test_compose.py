"""docker-compose.yml as Compose reads it, and its commands as local processes."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from base64 import b64encode
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from tests.deploy.chart import CHART, ROOT
from tests.deploy.containers import LocalContainers, fetch
from tools.local_kafka import JARS

DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE = f"coilwatch:{tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['version']}"
# The steps of Kafka's image: its own wrapper turns the variables into settings.
KAFKA = f"""
java="java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
java="$java -Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
export CLASSPATH="{JARS}/*"
mkdir given final
touch given/server.properties given/log4j2.yaml given/tools-log4j2.yaml
$java kafka.docker.KafkaDockerWrapper setup -D given -M given -F final
exec $java kafka.Kafka final/server.properties
"""
ENTRYPOINTS = {
    "coilwatch": json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1]),
    "apache/kafka": ["sh", "-ec", KAFKA],
    "prom/prometheus": ["prometheus"],
    "prom/alertmanager": ["prometheus-alertmanager"],
}


@pytest.fixture(scope="module")
def services():
    command = ["docker-compose", "--file", ROOT / "docker-compose.yml", "config", "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class Project:
    """Does what `docker compose up` would."""

    def __init__(self, services, folder):
        self._services = services
        self._mounts = {}
        self.containers = LocalContainers(folder, self._reach)

    def up(self, names):
        order = TopologicalSorter({n: self._services[n].get("depends_on", {}) for n in names})
        met = set()
        for name in order.static_order():
            for other, need in self._services[name].get("depends_on", {}).items():
                if other not in met and need["condition"] == "service_healthy":
                    self.containers.wait_for(lambda other=other: self.is_healthy(other))
                elif other not in met:
                    self.containers.finish(other)
                met.add(other)
            self.start(name)

    def start(self, name, *more):
        service = self._services[name]
        mounts = self._mounts[name] = {
            volume["target"]: self._source(volume) for volume in service.get("volumes", [])
        }
        for target, source in mounts.items():
            if source.suffix == ".yml":
                mounts[target] = self.containers.folder / source.name
                mounts[target].write_text(
                    self.containers.localise(name, source.read_text(), mounts)
                )
        entrypoint = service["entrypoint"] or ENTRYPOINTS[service["image"].split(":")[0]]
        command = [*entrypoint, *(service["command"] or []), *more]
        self.containers.start(name, command, service.get("environment", {}), mounts)

    def is_healthy(self, name):
        _, *test = self._services[name]["healthcheck"]["test"]
        command = [self.containers.localise(name, word, {}) for word in test]
        command[0] = sys.executable if command[0] == "python" else command[0]
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0

    def published(self, name):
        (port,) = self._services[name]["ports"]
        return self.containers.address(name, port["target"])

    def _reach(self, host, port):
        assert host in self._services
        return host, port

    def _source(self, volume):
        if volume["type"] == "bind":
            return Path(volume["source"])
        folder = self.containers.folder / "volumes" / volume["source"]
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not [service for service in services.values() if "network_mode" in service]


def test_the_chart_and_compose_name_the_image_of_this_version(services):
    assert {s["image"] for s in services.values() if "coilwatch" in s["image"]} == {IMAGE}
    assert f"coilwatch:{yaml.safe_load((CHART / 'Chart.yaml').read_text())['appVersion']}" == IMAGE


def test_grafana_is_given_prometheus_and_the_charts_dashboards(services):
    mounts = {volume["target"]: Path(volume["source"]) for volume in services["grafana"]["volumes"]}

    def provisioned(kind, key):
        (file,) = mounts[f"/etc/grafana/provisioning/{kind}"].iterdir()
        (entry,) = yaml.safe_load(file.read_text())[key]
        return entry

    (port,) = services["prometheus"]["ports"]
    assert provisioned("datasources", "datasources")["url"] == f"http://prometheus:{port['target']}"
    folder = provisioned("dashboards", "providers")["options"]["path"]
    assert mounts[folder] == CHART / "files/dashboards"
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounts[str(home.parent)] / home.name).is_file()


def test_what_the_dockerfile_copies_builds_the_whole_wheel(tmp_path):
    copied = re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    sources = set(" ".join(copied).split())
    assert sources == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    for name in sources:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)

    build = [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--python", sys.executable]
    subprocess.run(build, cwd=tmp_path, check=True)

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = set(archive.namelist())
    assert {"coilwatch/models/shipped/gaf/bundle.json", "coilwatch_cli/main.py"} <= files
    assert len({file.split("/")[0] for file in files if file.endswith("/__init__.py")}) == 8


def test_the_simulated_fleet_raises_an_alarm_in_alertmanager_and_the_console(services, tmp_path):
    project = Project(services, tmp_path)

    def ask(name, path):
        return json.loads(fetch(f"http://{project.published(name)}{path}") or "null")

    def incidents():
        alerts = [alert["labels"] for alert in ask("alertmanager", "/api/v2/alerts") or []]
        return {(a["asset"], a["site"], a["alertname"]) for a in alerts if "site" in a}

    def scraped():
        found = ask("prometheus", "/api/v1/targets") or {"data": {"activeTargets": []}}
        labels = [t["labels"] for t in found["data"]["activeTargets"] if t["health"] == "up"]
        return {target["job"] for target in labels if target["installation"] == "compose"}

    with project.containers as containers:
        project.up(set(services) - {"grafana", "fleet"})
        ours = {name for name, s in services.items() if (s["command"] or [""])[0] == "serve"}
        for name in ours:
            containers.wait_for(lambda name=name: project.is_healthy(name))
        # The one flag that is added: at its own pace the fleet would keep us a minute.
        project.start("fleet", "--every-s=0.3")

        shorted = {("sim-T3", "South", name) for name in ("short_middle", "abnormal_change")}
        containers.wait_for(lambda: shorted <= incidents())
        containers.processes["fleet"].terminate()
        containers.finish("fleet")
        assert not {asset for asset, _, _ in incidents()} & {"sim-T1", "sim-T2"}

        password = (tmp_path / "volumes/console/password").read_text().strip()
        login = {"Authorization": "Basic " + b64encode(f"operator:{password}".encode()).decode()}
        console = f"http://{project.published('console')}/"
        containers.wait_for(lambda: "Shorted turns" in (fetch(console, login) or ""))
        containers.wait_for(lambda: scraped() == {f"coilwatch-{name}" for name in ours})
        groups = ask("prometheus", "/api/v1/rules")["data"]["groups"]
        assert {Path(group["file"]) for group in groups} == set(CHART.glob("files/rules/*.yaml"))
        (told,) = ask("prometheus", "/api/v1/alertmanagers")["data"]["activeAlertmanagers"]
        assert project.published("alertmanager") in told["url"]

        project.start("console-user")
        containers.finish("console-user")
        assert fetch(console, login)
