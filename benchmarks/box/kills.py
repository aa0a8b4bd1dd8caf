"""SIGKILL of a real `coilwatch run` under load, at random moments."""

import json
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random
from threading import Event

import click
import grpc

from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema import protobuf, topics
from coilwatch.schema.trends import LOAD, Trend
from coilwatch.signals.captures import Block, Burst
from coilwatch.signals.readings import Reading
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state_store import Store
from coilwatch_cli.bench.workload import Workload, asset_name
from tools.local_box import LocalBox

_ASSETS = 20
_BURSTS_PER_S = 60
_HOT_EVERY = 20
"""After so many bursts, a new asset overheats."""
_LIFE_S = (0.3, 1.8)
_PATIENCE_S = 120


@dataclass
class KilledSite:
    """A sender and an operator who repeat only what had no answer."""

    box: LocalBox
    workload: Workload = field(default_factory=Workload)
    bursts: Counter[str] = field(default_factory=Counter)
    """By asset. Each comes with a reading."""
    overheated: list[str] = field(default_factory=list)
    acknowledged: set[str] = field(default_factory=set)
    unanswered: deque[PushRequest] = field(default_factory=deque)
    repeated: int = 0

    def send(self, killed: Event) -> None:
        """Until the stream breaks. Once `killed` is set, it adds nothing new."""
        again = list(self.unanswered)
        self.repeated += len(again)
        with suppress(grpc.RpcError):
            for answer in self.box.answers(self._requests(again, killed)):
                if answer.refusal:
                    raise click.ClickException(f"the box refused: {answer.refusal}")
                self.unanswered.popleft()

    def acknowledge(self) -> None:
        for alert in self.box.alerts(event="raised", condition="winding_hot"):
            if alert["id"] not in self.acknowledged and self._post(alert):
                self.acknowledged.add(alert["id"])

    def _requests(self, again: list[PushRequest], killed: Event) -> Iterator[PushRequest]:
        yield from again
        while not killed.wait(1 / _BURSTS_PER_S):
            number, now_ns = self.bursts.total() % _ASSETS, time.time_ns()
            readings = [Reading(asset_name(number), now_ns, 0.7)]
            if self.bursts.total() % _HOT_EVERY == 0:
                self.overheated.append(hot := f"hot-{len(self.overheated)}")
                # Two are just enough for the alarm, so neither may be lost.
                readings += [Reading(hot, now_ns + n, None, None, {"A": 139.0 + n}) for n in (0, 1)]
            self.bursts[asset_name(number)] += 1
            burst = self.workload.burst(number, now_ns - 2 * 10**8)
            # Half come block by block, so that a kill can fall within a window.
            sent: list[Burst | Block] = [burst] if number % 2 else [*burst.blocks]
            new = [*map(protobuf.write_request, sent), *map(protobuf.write_request, readings)]
            self.unanswered += new
            yield from new

    def _post(self, alert: dict[str, str]) -> bool:
        order = {name: alert[name] for name in ("id", "asset", "incident")}
        body = json.dumps(order | {"action": "acknowledge", "by": "operator"})
        connection = HTTPConnection("127.0.0.1", self.box.console_port, _PATIENCE_S)
        with closing(connection), suppress(OSError, HTTPException):
            connection.request(
                "POST", "/api/v1/commands", body, {"Content-Type": "application/json"}
            )
            return connection.getresponse().status in (HTTPStatus.OK, HTTPStatus.ACCEPTED)
        return False


def kill_repeatedly(folder: Path, kills: int, seed: int = 0) -> tuple[KilledSite, list[str]]:
    """Return the site, and what was lost or doubled."""
    random = Random(seed)
    with LocalBox(folder) as box, ThreadPoolExecutor(2) as beside:
        site = KilledSite(box)
        for _ in range(kills):
            killed = Event()
            working = beside.submit(site.send, killed), beside.submit(_operate, site, killed)
            time.sleep(random.uniform(*_LIFE_S))
            box.kill()
            killed.set()
            for work in working:
                work.result()
            box.restart()
        site.send(killed)
        deadline_s = time.monotonic() + _PATIENCE_S
        while _faults(site) and time.monotonic() < deadline_s:
            site.acknowledge()
            time.sleep(0.5)
    # Only after an orderly stop has anything that was doubled surely been counted.
    return site, _faults(site)


def _operate(site: KilledSite, killed: Event) -> None:
    while not killed.wait(0.1):
        site.acknowledge()


def _faults(site: KilledSite) -> list[str]:
    with closing(SqliteLog(site.box.data)) as log:
        assets = Store(log.latest(topics.ALERTING_STATE), Fleet()).assets
    trends = [Trend.from_bytes(record.value) for record in site.box.records(topics.TRENDS)]
    trends += [hour.closed(a.name) for a in assets.values() for hour in a.state.trends.values()]
    counts: dict[str, Counter[str]] = {name: Counter() for name in site.bursts}
    for trend in trends:
        counts.get(trend.asset, Counter()).update(trend.counts)
    faults = [f"{len(site.unanswered)} requests have no answer"] * bool(site.unanswered)
    for name, sent in site.bursts.items():
        found = {"windows": assets[name].state.windows if name in assets else 0}
        found["readings"] = counts[name][LOAD]
        for kind in ("flux", "vibration", "ultrasound"):
            found[kind] = max((n for s, n in counts[name].items() if s.startswith(kind)), default=0)
        if set(found.values()) != {sent}:
            faults.append(f"{name} sent {sent} bursts and readings, and has {found}")
    alerts = site.box.alerts(category="transformer")
    for name in site.overheated:
        events = [(alert["sequence"], alert["event"]) for alert in alerts if alert["asset"] == name]
        if events[:2] != [(1, "raised"), (2, "acknowledged")] or len({e for _, e in events}) < len(
            events
        ):
            faults.append(f"{name} has the events {events}")
    return faults + ["a record was set aside"] * len(site.box.records(topics.DEAD_LETTERS))


@click.command("kills")
@click.option("--kills", default=50, show_default=True)
@click.option("--seed", default=0, show_default=True)
def command(kills: int, seed: int) -> None:
    """Kill it while bursts, readings, alarms and acknowledgements pass, and count each after."""
    with tempfile.TemporaryDirectory() as scratch:
        site, faults = kill_repeatedly(Path(scratch), kills, seed)
    click.echo(
        f"{kills} kills: {site.bursts.total()} bursts and as many readings, {len(site.overheated)} "
        f"alarms, {len(site.acknowledged)} acknowledgements, {site.repeated} requests sent again"
    )
    click.echo(f"lost or doubled: {len(faults)}")
    if faults:
        raise click.ClickException("\n".join(faults[:10]))
