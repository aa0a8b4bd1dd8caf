"""A whole installation for a browser to visit: one box, or the services on Apache Kafka."""

import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coilwatch.signals.readings import Reading
from coilwatch_console.roles import Role
from coilwatch_console.web.users import set_user
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.console.room import LEARNT_FROM
from tests.deployment import Deployment
from tests.transformers import UNSEEN_UNITS
from tools.local_box import LocalBox
from tools.services import stop_all

PASSWORD = "long enough"
HOUR_NS = 3600 * 10**9
TOO_HOT, COOL = 170, 80
FLEET_FILE = "asset,name,site\nTX-11,Kühlhaus,São Paulo\nTX-109,Kühlhaus,Malmö\nTX-9,Pumps,Malmö\n"


@dataclass
class Site:
    url: str
    users: Path
    send: object
    """Takes blocks and readings."""
    console_stopped: object
    """A context in which the console is down."""
    flags: list
    """By which a command finds the topics."""

    def reads(self, asset, *degrees, load_pu=0.8):
        self.send([Reading(asset, time.time_ns(), load_pu, None, {"A": one}) for one in degrees])

    def hears(self, asset, label, load_pu, time_ns, backfill=False, units=None):
        """Send a reading and a burst. `units` replaces those of some kinds' channels."""
        burst = record(make_unit(UNSEEN_UNITS), State(label, load=load_pu), 0.2, time_ns % 2**31)
        capture = burst.capture(asset, time_ns, backfill)
        sources = tuple(_in_unit(one, (units or {}).get(one.kind)) for one in capture.sources)
        sent = replace(capture, sources=sources)
        blocks = [replace(block, capture=sent) for _, block in burst.blocks(capture)]
        self.send([Reading(asset, time_ns, load_pu, 1.0, backfill=backfill), *blocks])

    def shorts(self, asset):
        """Send a healthy day and a half, three healthy bursts at their own loads, and a short."""
        now_ns = time.time_ns()
        for hours in range(36, 0, -1):
            self.hears(asset, "normal", 0.5 + 0.1 * (hours % 5), now_ns - hours * HOUR_NS, True)
        live = [("normal", 0.55), ("normal", 0.85), ("normal", 0.65), *[("short_middle", 0.85)] * 6]
        for place, (label, load_pu) in enumerate(live):
            self.hears(asset, label, load_pu, now_ns - (len(live) - place) * 5 * 10**9)


def _in_unit(source, unit):
    channels = (one if unit is None else replace(one, unit=unit) for one in source.channels)
    return replace(source, channels=tuple(channels))


def _variables(folder):
    for role in Role:
        set_user(folder / "users.json", role, PASSWORD, role)
    (folder / "fleet.csv").write_text(FLEET_FILE, "utf-8")
    return {
        "COILWATCH_USERS": str(folder / "users.json"),
        "COILWATCH_FLEET": str(folder / "fleet.csv"),
        "COILWATCH_COMMISSIONING_DAYS": "0",
        "COILWATCH_COMMISSIONING_VOTES": str(LEARNT_FROM),
    }


@contextmanager
def _stopped(*services):
    stop_all(services)
    yield
    for service in services:
        service.start()
    for service in services:
        service.wait_until_ready()


@contextmanager
def on_one_box(folder):
    box = LocalBox(folder)
    box.variables |= _variables(folder)

    def send(items):
        assert box.push(items) == []

    with box:
        users, flags = folder / "users.json", ["--data", box.data]
        yield Site(f"{box.url}/", users, send, lambda: _stopped(box), flags)
    assert "Traceback" not in box.log.read_text()


@contextmanager
def on_kafka(brokers, folder):
    with Deployment(brokers, folder, **_variables(folder)) as stack:
        stack.start("gaf", "convnext", "windowing", "alerting", "console")
        console, cluster = stack.services["console"], stack.cluster
        url, users = f"http://{console.address}/", folder / "users.json"
        flags = ["--brokers", cluster.brokers, "--prefix", cluster.prefix]
        yield Site(url, users, stack.send, lambda: _stopped(console), flags)
    assert "Traceback" not in console.log.read_text()
