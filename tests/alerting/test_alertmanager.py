"""Incidents of the local pipeline, sent to a real Alertmanager."""

import asyncio
import json
import ssl
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.request import Request, urlopen

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from click.testing import CliRunner
from prometheus_client import REGISTRY

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Command
from coilwatch.schema.conditions import Severity
from coilwatch.serving.credentials import Tls
from coilwatch.signals.readings import Reading
from coilwatch.stream.local import ManualClock
from coilwatch_alerting.exporters import alertmanager as exporting
from coilwatch_alerting.exporters.alertmanager import AlertmanagerExporter, AlertmanagerSettings
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_cli.services.alerting import command as serve_alerting
from tests.deployment import eventually, until
from tools.certificates import Authority
from tools.local_kafka import free_port

HOT_C = 138
_prefixes = count()


class Alertmanager:
    def __init__(self):
        self.url, self.pager_port = f"http://127.0.0.1:{free_port()}", free_port()

    def alerts(self, posted=None):
        body = json.dumps(posted).encode() if posted else None
        request = Request(f"{self.url}/api/v2/alerts", body, {"Content-Type": "application/json"})
        with urlopen(request, timeout=30) as response:
            return json.loads(response.read() or "[]")

    def is_up(self):
        with suppress(OSError):
            return self.alerts() == []


@pytest.fixture(scope="module")
def alertmanager(tmp_path_factory):
    folder, served = tmp_path_factory.mktemp("alertmanager"), Alertmanager()
    paged = {"receiver": "pager", "matchers": ['team="paged"'], "group_wait": "1s"}
    pager = {"url": f"http://127.0.0.1:{served.pager_port}/"}
    config = {
        "route": {"receiver": "nobody", "routes": [paged]},
        "receivers": [{"name": "nobody"}, {"name": "pager", "webhook_configs": [pager]}],
    }
    (folder / "config.yml").write_text(json.dumps(config))
    flags = [f"--config.file={folder}/config.yml", f"--storage.path={folder}"]
    flags += [f"--web.listen-address={served.url[7:]}", "--cluster.listen-address="]
    process = subprocess.Popen(["prometheus-alertmanager", *flags])
    try:
        eventually(served.is_up)
        yield served
    finally:
        process.kill()
        process.wait()


class Installation:
    """One transformer that sends temperatures, and an exporter."""

    def __init__(self, alertmanager, prefix=None, kafka="first", ahead_s=0, **settings):
        self._alertmanager, self._ahead = alertmanager, timedelta(seconds=ahead_s)
        self.labels = {"deployment": prefix or f"site{next(_prefixes)}", "kafka_cluster": kafka}
        self._clock = ManualClock(time.time_ns() + round(ahead_s * 1e9))
        self.pipeline = LocalPipeline(clock=self._clock)
        self._settings = AlertmanagerSettings(**settings)

    def exporter(self, url=None):
        def owned():
            return [self.pipeline.alerting.processor]

        url = url or self._alertmanager.url
        return AlertmanagerExporter(url, self._settings, self.labels, owned)

    def reads(self, *degrees):
        for value in degrees:
            self._clock.now_ns += 10**6
            reading = Reading("T1", self._clock.now_ns, temperatures_c={"A": value})
            asyncio.run(self.pipeline.push([reading]))

    def overheats(self):
        self.reads(HOT_C - 0.2, HOT_C - 0.1, HOT_C)
        assert self.alarm.condition == "winding_hot"
        return self

    def cools(self):
        self.reads(128.3, 128.2, 128.1, 128)
        assert self.alarm.state == "returned_to_normal"

    def is_told(self, action, **fields):
        fields |= {"id": action, "asset": "T1", "by": "operator", "incident": self.alarm.incident}
        asyncio.run(self.pipeline.command(Command(action=action, **fields)))

    @property
    def alarm(self):
        (alarm,) = self.pipeline.conditions()["T1"].alarms
        return alarm

    def firing(self):
        """Send a round, and return what Alertmanager then holds under our prefix."""
        assert asyncio.run(self.exporter().send_round(datetime.now(UTC) + self._ahead))
        alerts = self._alertmanager.alerts()
        return [a for a in alerts if a["labels"]["deployment"] == self.labels["deployment"]]


@pytest.mark.parametrize("ahead_s", [0.005, 2, 3600, -3600])
def test_an_alert_is_resolved_wherever_our_clock_stands(alertmanager, ahead_s):
    site = Installation(alertmanager, ahead_s=ahead_s).overheats()
    (alert,) = site.firing()
    assert datetime.fromisoformat(alert["endsAt"]) > datetime.now(UTC) + timedelta(days=6)

    site.is_told("close")
    assert site.firing() == []


def test_a_fault_that_has_cleared_pages_and_fires_until_it_is_acknowledged(alertmanager):
    site, pages = Installation(alertmanager, labels={"team": "paged"}).overheats(), []

    async def take_page(request):
        pages.extend((await request.json())["alerts"])
        return web.Response()

    async def wait_for_page():
        app = web.Application()
        app.router.add_post("/", take_page)
        async with Server(app, port=alertmanager.pager_port), asyncio.timeout(60):
            await until(lambda: pages)

    site.firing()
    site.cools()
    (alert,) = site.firing()
    asyncio.run(wait_for_page())
    assert alert["annotations"]["state"] == "returned_to_normal"
    assert (pages[0]["status"], pages[0]["labels"]["alertname"]) == ("firing", "winding_hot")

    site.is_told("acknowledge")
    assert site.firing() == []


def test_an_acknowledged_fault_fires_until_it_clears(alertmanager):
    site = Installation(alertmanager).overheats()
    site.is_told("acknowledge")
    assert len(site.firing()) == 1

    site.cools()
    assert site.firing() == []


def test_an_advisory_pages_nobody(alertmanager):
    site = Installation(alertmanager).overheats()
    alarms = site.pipeline.alerting.processor.store.assets["T1"].state.incidents.alarms
    alarms["winding_hot"] = site.alarm.model_copy(update={"severity": Severity.LOW})

    assert site.firing() == []


def test_two_installations_with_one_prefix_leave_each_others_alerts_alone(alertmanager):
    north = Installation(alertmanager, "coilwatch", kafka="north").overheats()
    south = Installation(alertmanager, "coilwatch", kafka="south").overheats()
    north.firing()
    assert len(south.firing()) == 2

    south.is_told("close")
    assert [alert["labels"]["kafka_cluster"] for alert in south.firing()] == ["north"]


def test_the_releases_alerts_are_replaced_only_where_the_incident_is_ours(alertmanager):
    site = Installation(alertmanager).overheats()
    old = {"alertname": "winding_hot", "asset": "T1", "deployment": site.labels["deployment"]}
    alertmanager.alerts([{"labels": old | {"incident": id_}} for id_ in (site.alarm.incident, "x")])

    held = {(a["labels"]["incident"], a["labels"].get("kafka_cluster")) for a in site.firing()}
    assert held == {(site.alarm.incident, "first"), ("x", None)}


def test_a_sites_labels_are_added_and_a_change_of_them_leaves_no_copy(alertmanager):
    labels = {"namespace": "plant"}
    site = Installation(alertmanager, labels=labels).overheats()
    assert [alert["labels"]["namespace"] for alert in site.firing()] == ["plant"]

    labels["namespace"] = 'Süd "2"'
    assert [alert["labels"]["namespace"] for alert in site.firing()] == ['Süd "2"']


def test_behind_a_proxy_it_needs_the_ca_and_the_current_token(alertmanager, tmp_path):
    authority, token = Authority(tmp_path), tmp_path / "token"
    trusting = Tls(ca=authority.certificate).context()
    site = Installation(alertmanager, tls=trusting, token_file=token).overheats()
    untrusting = Installation(alertmanager, token_file=token).overheats()

    async def forward(request):
        if request.headers.get("Authorization") != "Bearer renewed":
            raise web.HTTPUnauthorized
        url, body = alertmanager.url + request.path_qs, await request.read()
        headers = {"Content-Type": "application/json"}
        async with aiohttp.request(request.method, url, data=body, headers=headers) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    async def rounds():
        app, taken = web.Application(), []
        app.router.add_route("*", "/api/v2/alerts", forward)
        server = Server(app)
        await server.start_server(ssl=authority.issue("proxy").context(ssl.Purpose.CLIENT_AUTH))
        for sender, text in ((site, "expired\n"), (untrusting, "renewed\n"), (site, "renewed\n")):
            token.write_text(text)
            exporter = sender.exporter(str(server.make_url("")))
            taken.append(await exporter.send_round(datetime.now(UTC)))
        await server.close()
        return taken

    assert asyncio.run(rounds()) == [False, False, True]
    assert site.labels["deployment"] in json.dumps(alertmanager.alerts())


def test_one_that_fails_or_answers_oddly_counts_once_until_it_answers(monkeypatch):
    for pause in ("_RESEND_S", "_RETRY_S", "_POLL_S"):
        monkeypatch.setattr(exporting, pause, 0)
    answers = [(200, "[]"), (500, "[]"), (200, "<html>"), (200, "{}"), (302, ""), (200, "[]")]
    failing = []

    async def answer(_):
        failing.append(REGISTRY.get_sample_value("coilwatch_alertmanagers_failing"))
        status, text = answers.pop(0) if answers else (200, "[]")
        return web.Response(status=status, text=text)

    async def run():
        app = web.Application()
        app.router.add_get("/api/v2/alerts", answer)
        async with Server(app) as server, asyncio.timeout(60):
            task = asyncio.create_task(Installation(None).exporter(str(server.make_url(""))).run())
            await until(lambda: len(failing) > 6)
            task.cancel()

    asyncio.run(run())

    assert failing[:7] == [0, 0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--alertmanager 127.0.0.1:9093", "takes a URL"),
        ("--alertmanager-label namespace", "NAME=VALUE"),
        ("--alertmanager-label my-team=a", "NAME=VALUE"),
        ("--alertmanager-label severity=page", "cannot set severity"),
        ("--alertmanager-ca missing.pem", "--alertmanager-ca missing.pem"),
        ("--alertmanager-token-file missing", "cannot be read"),
        ("--alertmanager http://me:word@127.0.0.1:1 --alertmanager-token-file token", "Keep one"),
    ],
)
def test_a_mistaken_flag_is_refused_at_the_start(flags, complaint):
    with pytest.raises(BadInputError, match=complaint):
        CliRunner().invoke(serve_alerting, flags, catch_exceptions=False)
