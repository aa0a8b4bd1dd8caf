"""What the chart renders, and what it refuses."""

import json
import re
import subprocess

import click
import pytest
import yaml

from coilwatch.schema.topics import TOPICS
from coilwatch_cli.main import coilwatch as cli
from tests.deploy.chart import (
    CHART,
    EVERYTHING,
    ROOT,
    container,
    environment,
    nested,
    port_named,
    render,
    selects,
    template,
)

SERVICES = {"gateway", "windowing", "inference-gaf", "inference-convnext", "alerting", "console"}
OPEN = {
    "kafka": {"tls": {"enabled": False}, "authentication": "none"},
    "tls": {"grpcOpenToAnyone": True},
}


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def options_of(pod):
    """Return the options of the command that a pod runs, by variable."""
    command, words = cli, iter(container(pod).get("args", ["doctor"]))
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), next(words))
    return {option.envvar: option for option in command.params}


def admitted(manifest, name):
    """Return who may call a component, by port."""
    rules = manifest.by_component("NetworkPolicy")[name]["spec"].get("ingress", [])
    return {port["port"]: rule["from"] for rule in rules for port in rule["ports"]}


def may_call(manifest, name):
    rules = manifest.by_component("NetworkPolicy")[name]["spec"].get("egress", [])
    return {port["port"] for rule in rules for port in rule["ports"]}


def test_it_passes_helms_lint():
    subprocess.run(["helm", "lint", "--strict", CHART], check=True)


def test_by_default_every_connection_is_encrypted_and_signed_in(default):
    variables = {name: environment(pod) for name, pod in default.pods.items()}

    assert set(variables) == SERVICES | {"topics", "test"}
    for name in set(variables) - {"inference-gaf", "inference-convnext"}:
        assert variables[name]["COILWATCH_KAFKA_TLS"] == "true"
        assert variables[name]["COILWATCH_KAFKA_USERNAME"] == f"coilwatch-{name}"
    for name in SERVICES - {"windowing", "console"}:
        assert "COILWATCH_TLS_CA" in variables[name]
    assert {"COILWATCH_USERS", "COILWATCH_TLS_CERT"} <= set(variables["console"])
    assert "OPEN_TO_ANYONE" not in json.dumps(default)
    assert not default.named("Secret")
    assert {service["spec"].get("type") for service in default.named("Service").values()} == {
        None,
        "ClusterIP",
    }


def test_opening_grpc_is_said_in_plain_words():
    pods = render(OPEN).pods

    opened = {name for name, pod in pods.items() if "COILWATCH_OPEN_TO_ANYONE" in environment(pod)}
    assert opened == {"gateway", "inference-gaf", "inference-convnext"}
    assert "secrets" not in json.dumps(pods["alerting"])


def test_by_default_only_scrapes_and_alertings_calls_are_admitted(default):
    for name, pod in default.pods.items():
        policy, callers = default.by_component("NetworkPolicy")[name], admitted(default, name)
        assert selects(policy["spec"]["podSelector"]["matchLabels"], pod)
        assert policy["spec"]["policyTypes"] == ["Ingress", "Egress"]
        if name in SERVICES:
            assert "monitoring" in json.dumps(callers.pop(port_named(pod, "metrics")))
        if name.startswith("inference"):
            (peer,) = callers.pop(port_named(pod, "grpc"))
            labels = peer["podSelector"]["matchLabels"]
            assert [n for n, p in default.pods.items() if selects(labels, p)] == ["alerting"]
        assert not callers


def test_an_empty_list_of_scrapers_admits_nobody():
    assert not admitted(render(nested("networkPolicy.scrapers", [])), "windowing")


def test_a_pod_may_call_only_the_ports_that_it_was_given(default, everything):
    assert may_call(default, "gateway") == {53, 5353, 9093}
    assert may_call(default, "inference-gaf") == set()
    shared = {53, 5353, 9093, 9095, 15012}
    assert may_call(everything, "gateway") == shared | {8883, 502, 5020}
    assert may_call(everything, "alerting") == shared | {19051, 19052, 9094, 443}
    assert admitted(everything, "gateway")[19050] == EVERYTHING["networkPolicy"]["senders"]


def test_dns_is_reached_on_openshift_too(default):
    rules = default.by_component("NetworkPolicy")["gateway"]["spec"]["egress"]
    (rule,) = [rule for rule in rules if rule["ports"][0]["port"] == 5353]

    assert {port["protocol"] for port in rule["ports"]} == {"UDP", "TCP"}
    assert "openshift-dns" in json.dumps(rule["to"])


def test_containers_are_read_only_probed_and_budgeted(default):
    for name, pod in default.pods.items():
        assert container(pod)["securityContext"]["readOnlyRootFilesystem"]
        assert not pod["spec"]["automountServiceAccountToken"]
        if name in SERVICES:
            budget = default.by_component("PodDisruptionBudget")[name]["spec"]
            assert selects(budget["selector"]["matchLabels"], pod)
            assert container(pod)["livenessProbe"]["httpGet"]["path"] == "/healthz"


def test_every_variable_is_one_that_its_command_takes(default, everything):
    for manifest in (default, everything):
        for name, pod in manifest.pods.items():
            options = options_of(pod)
            for variable, value in environment(pod).items():
                if variable != "TZ":
                    assert variable in options, name
                    if not isinstance(options[variable].type, click.Path):
                        options[variable].type.convert(value, None, None)


def test_every_setting_in_the_schema_is_a_flag_of_its_service(default):
    schema = json.loads((CHART / "values.schema.json").read_text())
    components = schema["properties"]["components"]["properties"]
    components["inference-gaf"] = schema["definitions"]["inference"]

    for name in ("gateway", "windowing", "inference-gaf", "alerting", "console"):
        flags = {option.opts[0] for option in options_of(default.pods[name]).values()}
        assert {f"--{s}" for s in components[name]["properties"]["settings"]["properties"]} <= flags


def test_a_sites_text_stays_text(everything):
    gateway = {v["name"]: v["value"] for v in container(everything.pods["gateway"])["env"]}

    assert gateway["COILWATCH_MQTT_USERNAME"] == "$$(HOME): #1"
    fleet = everything.by_component("ConfigMap")["alerting"]["data"]["fleet.csv"]
    assert fleet == EVERYTHING["components"]["alerting"]["fleet"]


def test_alerting_calls_every_replica_by_a_name_in_its_certificate(everything):
    for model in ("gaf", "convnext"):
        address = environment(everything.pods["alerting"])[f"COILWATCH_{model.upper()}"]
        host, port = address.split(":")
        name, _ = everything.reach(host, int(port))

        assert name == f"inference-{model}"
        assert everything.by_component("Service")[name]["spec"]["clusterIP"] == "None"
        assert host in everything.by_component("Certificate")[name]["spec"]["dnsNames"]


def test_a_model_that_is_left_out_is_not_called():
    manifest = render(nested("components.inference-gaf.enabled", False))

    assert "inference-gaf" not in json.dumps(manifest)
    assert environment(manifest.pods["alerting"])["COILWATCH_GAF"] == "none"


def test_an_added_model_is_served_called_and_admits_alerting(everything):
    name, address = environment(everything.pods["alerting"])["COILWATCH_MODELS"].split("=")
    host, port = address.split(":")
    served, number = everything.reach(host, int(port))

    assert (name, served) == ("north", "inference-north")
    assert container(everything.pods[served])["args"][-2:] == ["--name", "north"]
    assert everything.by_component("Deployment")[served]["spec"]["replicas"] == 2
    assert host in everything.by_component("Certificate")[served]["spec"]["dnsNames"]
    assert "alerting" in json.dumps(admitted(everything, served)[number])
    assert "north" not in json.dumps(render(nested("components.inference-north.enabled", False)))


def test_incidents_carry_the_labels_of_the_rules_alerts_and_the_sites(default, everything):
    usual, own = (environment(manifest.pods["alerting"]) for manifest in (default, everything))

    assert usual["COILWATCH_ALERTMANAGER_LABEL"] == "installation=plant/coilwatch namespace=plant"
    assert own["COILWATCH_ALERTMANAGER_LABEL"] == "namespace=plant team=plant"
    assert {"COILWATCH_ALERTMANAGER_CA", "COILWATCH_ALERTMANAGER_TOKEN_FILE"} <= set(own)


def test_each_console_keeps_its_history_on_a_volume_and_its_sessions_to_itself(default):
    (claim,) = default.by_component("StatefulSet")["console"]["spec"]["volumeClaimTemplates"]
    mounts = {m["name"]: m["mountPath"] for m in container(default.pods["console"])["volumeMounts"]}

    folder = environment(default.pods["console"])["COILWATCH_HISTORY"]
    assert folder == mounts[claim["metadata"]["name"]]
    assert default.named("Service")["coilwatch-console"]["spec"]["sessionAffinity"] == "ClientIP"


def test_scada_is_off_by_default_and_otherwise_reaches_only_its_own_ports(default, everything):
    assert not re.search("scada|opcua|modbus|notify", json.dumps(default), re.IGNORECASE)

    variables, callers = environment(everything.pods["console"]), admitted(everything, "console")
    for server, port in (("OPCUA", 4840), ("MODBUS", 502)):
        name, inside = everything.reach("coilwatch-scada.plant.svc", port)
        assert (name, variables[f"COILWATCH_{server}_LISTEN"]) == ("console", f"[::]:{inside}")
        assert callers[inside] == EVERYTHING["networkPolicy"]["scada"] != callers[19080]
    assert (
        everything.named("Service")["coilwatch-scada"]["spec"]["externalTrafficPolicy"] == "Local"
    )
    assert may_call(everything, "console") - may_call(everything, "windowing") == {587}


def test_a_new_prefix_is_refused_until_the_mqtt_topic_and_session_are_stated():
    def rendered(prefix, **settings):
        gateway = {"mqtt": {"url": "mqtt://broker"}, "settings": settings}
        return template({"kafka": {"prefix": prefix}, "components": {"gateway": gateway}})

    assert rendered("coilwatch").returncode == 0
    assert "mqtt-topic" in rendered("second").stderr
    assert "mqtt-client-id" in rendered("second", **{"mqtt-topic": "coilwatch"}).stderr
    assert rendered("second", **{"mqtt-topic": "a", "mqtt-client-id": "b"}).returncode == 0


def test_neither_helm_nor_argo_cd_removes_a_topic(everything):
    notes = [topic["metadata"]["annotations"] for topic in everything.named("KafkaTopic").values()]

    assert {note["helm.sh/resource-policy"] for note in notes} == {"keep"}
    assert {note["argocd.argoproj.io/sync-options"] for note in notes} == {
        "Prune=false,Delete=false"
    }


def test_the_manuals_strimzi_recipe_renders_and_its_kafka_can_serve_it():
    manual = (ROOT / "docs" / "deploying.md").read_text()
    kafka, values = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[:2])
    users = render(values).named("KafkaUser").values()

    (listener,) = kafka["spec"]["kafka"]["listeners"]
    assert values["kafka"]["brokers"][0].endswith(f":{listener['port']}")
    assert {user["spec"]["authentication"]["type"] for user in users} == {
        listener["authentication"]["type"]
    }
    assert {user["spec"]["authorization"]["type"] for user in users} == {
        kafka["spec"]["kafka"]["authorization"]["type"]
    }
    assert set(kafka["spec"]["entityOperator"]) == {"topicOperator", "userOperator"}


def test_strimzi_gets_the_topics_that_the_command_would_create(everything):
    declared = {name: topic["spec"] for name, topic in everything.named("KafkaTopic").items()}

    shared = {"partitions": 12, "replicas": 3}
    assert declared == {
        f"north.coilwatch.{t.name}": shared | {"config": t.config | {"min.insync.replicas": "2"}}
        for t in TOPICS
    }, "run `make generate`"
    assert not everything.named("Job")
    assert '"Create"' not in json.dumps(everything.named("KafkaUser"))


def test_the_rules_and_dashboards_arrive_unchanged_with_the_sites_labels(everything):
    (rule,) = everything.named("PrometheusRule").values()
    (monitor,) = everything.named("ServiceMonitor").values()
    maps = [m for name, m in everything.named("ConfigMap").items() if "dashboard" in name]

    files = sorted(CHART.glob("files/rules/*.yaml"))
    groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    assert rule["spec"]["groups"] == groups != []
    dashboards = {file.read_text() for file in CHART.glob("files/dashboards/*.json")}
    assert {text for m in maps for text in m["data"].values()} == dashboards != set()
    assert {r["metadata"]["labels"]["release"] for r in (rule, monitor, *maps)} == {"watch"}


def test_the_service_monitor_finds_every_service_and_no_task(everything):
    (monitor,) = everything.named("ServiceMonitor").values()
    labels = monitor["spec"]["selector"]["matchLabels"]
    (service,) = (s["spec"] for s in everything.named("Service").values() if selects(labels, s))

    assert {
        n for n, pod in everything.pods.items() if selects(service["selector"], pod)
    } == SERVICES | {"inference-north"}
    assert service["publishNotReadyAddresses"]


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("kafak", {}, "kafak"),
        ("components.alerting.replica", 3, "replica"),
        ("components.alerting.settings.lateness-s", 3, "lateness-s"),
        ("components.console.resources.limits.memory", "1GB", "memory"),
        ("components.gateway.autoscaling.enabled", True, "autoscaling"),
        ("kafka.password", "in the open", "password"),
        ("kafka.tls.enabled", None, "enabled"),
        ("kafka.brokers", ["kafka"], "brokers"),
        ("networkPolicy.senders", [{"namespaceSelecter": {}}], "namespaceSelecter"),
        ("components.alerting.alertmanagers", ["http://me:word@there"], "alertmanagers"),
        ("components.alerting.replicas", 7, "topics.partitions"),
        ("components.alerting.autoscaling", {"enabled": True, "maxReplicas": 1}, "maxReplicas"),
        ("components.gateway", {"replicas": 2, "mqtt": {"url": "mqtt://a"}}, "replicas to 1"),
        ("components.inference-gaf.bundle.path", "gaf", "no volume"),
        ("components.inference-north.replicas", 1, "needs bundle.volume"),
        ("components.inference-North.replicas", 1, "inference-North"),
        ("components.alerting.alertmanagerLabels.team", "two words", "team"),
        ("kafka", {"authentication": "plain", "tls": {"enabled": False}}, "kafka.tls.enabled"),
        ("components.console.opcua.certificateSecret", "own", "clientsSecret"),
        ("components.console.modbusServer.allow", ["the RTU"], "allow"),
        ("components.console", {"replicas": 2, "notifications": {"secret": "a"}}, "replicas to 1"),
        ("components.console", {"replicas": 2, "modbusServer": {"allow": ["::1"]}}, "Server.map"),
        ("strimzi.users", True, "strimzi.cluster"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(path, value, complaint):
    done = template(nested(path, value))

    assert done.returncode != 0
    assert complaint in done.stderr
