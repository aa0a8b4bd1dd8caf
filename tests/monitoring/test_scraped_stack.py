"""A real Prometheus scrapes the running services, with two replicas of alerting.

The tests run in order on one stack: the last ones take services away.
"""

import json
import re
import subprocess
import time
from collections import Counter
from dataclasses import replace
from math import isfinite, sin
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import is_system_asset
from coilwatch.serving.address import Address
from coilwatch.signals.readings import Reading
from coilwatch_gateway.replay import send_to_gateway
from tests.deployment import PATIENCE_S, Deployment, eventually
from tests.monitoring.shipped import (
    DASHBOARDS,
    INSTALLATION,
    PANELS,
    ROOT,
    RULE_FILES,
    RULES,
    interpolate,
    query_of,
    selectors_in,
)
from tests.transformers import blocks_in, captures_of
from tools.local_kafka import free_port

PARTITIONS = 3
WORDS = PANELS["Pipeline"]["fieldConfig"]["defaults"]["mappings"][1]["options"]


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urlencode(parameters)}"
        try:
            with urlopen(url, timeout=30) as response:
                return json.load(response)["data"]
        except HTTPError as error:
            if error.code != 503:
                pytest.fail(f"{parameters}: {error.read()}")
        except URLError:
            pass
        return None

    def values(self, query, by="job"):
        result = (self.get("query", query=query) or {}).get("result", ())
        return {series["metric"].get(by): float(series["value"][1]) for series in result}

    def panel(self, title, by=None):
        return {key: value for key, value in self.values(query_of(title), by).items() if value}

    def verdict(self):
        return WORDS[f"{self.values(query_of('Pipeline')).get(None, 0):.0f}"]["text"]

    def draws(self, target):
        """Tell whether a target gives a number, and the labels that its legend needs."""
        query, now = interpolate(target["expr"]), time.time()
        if target["instant"]:
            result = self.get("query", query=query)["result"]
        else:
            result = self.get("query_range", query=query, start=now - 60, end=now, step=30)[
                "result"
            ]
        named = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]))
        points = (point for series in result for point in series.get("values") or [series["value"]])
        return any(isfinite(float(value)) for _, value in points) and all(
            named <= set(series["metric"]) for series in result
        )


def settles(probe, expected):
    """Wait for a value, and show the difference if it never comes."""
    deadline = time.monotonic() + PATIENCE_S
    while (found := probe()) != (wanted := expected()) and time.monotonic() < deadline:
        time.sleep(0.25)
    assert found == wanted


@pytest.fixture(scope="module")
def planned(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scraped")
    (folder / "drops").mkdir()
    settings = {
        "COILWATCH_COMMISSIONING_DAYS": "0",
        "COILWATCH_COMMISSIONING_VOTES": "3",
        "COILWATCH_WATCH": str(folder / "drops"),
    }
    with Deployment(kafka.address, folder, partitions=PARTITIONS, **settings) as stack:
        stack.services["alerting-2"] = replace(
            stack.services["alerting"], metrics_port=free_port(), log=folder / "alerting-2.log"
        )
        yield stack


@pytest.fixture(scope="module")
def prometheus(planned, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    targets = [
        {
            "targets": [f"127.0.0.1:{service.metrics_port}"],
            "labels": {
                "job": "coilwatch-" + "inference-" * service.is_model + service.name,
                "instance": name,
                "installation": INSTALLATION,
            },
        }
        for name, service in planned.services.items()
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": list(map(str, RULE_FILES)),
        "scrape_configs": [{"job_name": "coilwatch", "static_configs": targets}],
    }
    (folder / "config.yml").write_text(json.dumps(config))
    flags = [f"--config.file={folder}/config.yml", f"--storage.tsdb.path={folder}/data"]
    process = subprocess.Popen(["prometheus", *flags, f"--web.listen-address={address}"])
    yield Prometheus(address)
    process.kill()
    process.wait()


def thermal_history(asset):
    """Four days of the load and the probes that the feed goes on to send, for a thermal model."""
    now_ns = time.time_ns()
    for row in range(-4 * 144, 0):
        load_pu = 0.8 + 0.15 * sin(row / 23)
        degrees = 35 + 70 * load_pu**2
        probes = {"A": degrees - 2, "B": degrees}
        yield Reading(asset, now_ns + (row - 1) * 600 * 10**9, load_pu, 1.0, probes, backfill=True)


@pytest.fixture(scope="module")
def stack(planned, prometheus, coilwatch):
    planned.start()
    settles(prometheus.verdict, lambda: "No assets")
    gateway = planned.services["gateway"].address
    send_to_gateway(thermal_history("sim-T1"), Address.parse(gateway))
    coilwatch("feed", "--gateway", gateway, "--no-history", "--rounds", 24, "--every-s", 0.2)
    eventually(lambda: planned.alerts(category="transformer"))
    return planned


def assert_the_fleet_dashboard_agrees_with_the_condition_topic(stack, prometheus):
    def by_topic():
        conditions = [c for asset, c in stack.conditions().items() if not is_system_asset(asset)]
        alarms = [a for c in conditions for a in c["alarms"] if a["category"] == "transformer"]
        return [
            Counter(condition["health"] for condition in conditions),
            Counter(alarm["condition"] for alarm in alarms if alarm["active"]),
            Counter(alarm["state"] for alarm in alarms),
        ]

    panels = {"Health": "health", "Faults present": "condition", "By state": "state"}
    settles(lambda: [prometheus.panel(*panel) for panel in panels.items()], by_topic)


def test_every_panels_query_returns_data(stack, prometheus):
    targets = [(title, target) for title, panel in PANELS.items() for target in panel["targets"]]

    def blank():
        targets[:] = [(title, target) for title, target in targets if not prometheus.draws(target)]
        return [(title, target["legendFormat"]) for title, target in targets]

    settles(blank, list)


def test_every_variables_query_finds_the_installation(stack, prometheus):
    for dashboard in DASHBOARDS.values():
        (variable,) = [v for v in dashboard["templating"]["list"] if v["type"] == "query"]
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert prometheus.get(f"label/{label}/values", **{"match[]": selector}) == [INSTALLATION]


def test_each_rule_finds_its_series_and_only_the_waiting_alarm_is_of_concern(stack, prometheus):
    selectors = {"".join(s) for rule in RULES.values() for s in selectors_in(rule["expr"])}
    settles(lambda: {selector for selector in selectors if not prometheus.values(selector)}, set)

    def concerns():
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        return {r["name"] for r in rules if (r["health"], r["state"]) != ("ok", "inactive")}

    settles(concerns, lambda: {"CoilwatchAlarmUnacknowledged"})
    settles(prometheus.verdict, lambda: "Working")


def test_two_replicas_add_up_to_the_fleet(stack, prometheus):
    settles(
        lambda: set(prometheus.values("coilwatch_assets", "instance")),
        lambda: {"alerting", "alerting-2"},
    )
    assert_the_fleet_dashboard_agrees_with_the_condition_topic(stack, prometheus)


def test_nothing_that_senders_name_makes_a_series(stack, prometheus):
    def series():
        lines = {name: s.get("/metrics")[1].splitlines() for name, s in stack.services.items()}
        return {n: [s for s in some if s.startswith("coilwatch_")] for n, some in lines.items()}

    for number in range(60):
        stack.send([Reading(f"odd {number}", time.time_ns(), 0.5, 1.0, {f"odd {number}": 80.0})])
    stack.send(blocks_in(captures_of('odd "},x="', ["normal"])))
    for topic in (topics.SAMPLES, topics.WINDOWS, topics.COMMANDS):
        stack.produce(topic, "odd", b"odd")
    stack.command("odd 0", "remove_from_service", note="odd")
    settles(lambda: sum(prometheus.panel("Health", "health").values()), lambda: 5 + 60 + 1)
    settles(lambda: prometheus.values("sum(coilwatch_dead_letters_total)"), lambda: {None: 3})

    manual = (ROOT / "docs" / "monitoring.md").read_text()
    stated = re.findall(r"^\| (\w+) \| (\d+) \| (\d+) \|$", manual, re.MULTILINE)
    bounds = {service: (int(fixed), int(each)) for service, fixed, each in stated}
    for name, lines in series().items():
        fixed, each = bounds[stack.services[name].arguments[0]]
        assert 0 < sum("partition=" not in line for line in lines) <= fixed
        assert all(
            sum(f'partition="{n}"' in line for line in lines) <= each for n in range(PARTITIONS)
        )
        assert not re.search("odd|sim-", "".join(lines))


def test_the_fleet_is_whole_again_after_a_replica_leaves_and_after_it_returns(stack, prometheus):
    def reports():
        owned = 'count by (instance) (coilwatch_assets{health="alarm"})'
        return sorted(prometheus.values(owned, "instance").values())

    second = stack.services["alerting-2"]
    second.process.terminate()
    second.process.wait(PATIENCE_S)
    settles(reports, lambda: [PARTITIONS])
    settles(prometheus.verdict, lambda: "Degraded")
    assert_the_fleet_dashboard_agrees_with_the_condition_topic(stack, prometheus)

    second.start()
    settles(reports, lambda: [1, PARTITIONS - 1])
    settles(prometheus.verdict, lambda: "Working")
    assert_the_fleet_dashboard_agrees_with_the_condition_topic(stack, prometheus)


def test_without_windowing_the_pipeline_is_shown_as_not_working(stack, prometheus):
    stack.services["windowing"].kill()

    settles(prometheus.verdict, lambda: "Not working")
    assert prometheus.panel("Partitions at work") == {None: 0.5}
    eventually(lambda: prometheus.values('ALERTS{alertname="CoilwatchServiceDown"}'))
