"""A control room with no broker: real alerting, joined by calls to a real console."""

import asyncio
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlencode, urlsplit

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.schema.alarms import Command
from coilwatch.serving.address import Address
from coilwatch.signals.readings import Reading
from coilwatch_alerting.rules.policy import Fleet, Policy
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.server import Console
from coilwatch_console.web.settings import ConsoleSettings
from tests.transformers import blocks_in, captures_of

AWKWARD_NAMES = ("<script>alert(1)</script>", "=1+1", '../bay "3"/ü?&#')
LEARNT_FROM = 12
FAULTY_STORY = ["normal"] * (LEARNT_FROM + 2) + ["short_middle"] * 5


class Room:
    """It has no classifier, so its alarms are the baseline's, whichever models are shipped."""

    def __init__(self):
        self.records = []
        policy = Policy(commissioning=Commissioning(0, LEARNT_FROM))
        self._pipeline = LocalPipeline([], Fleet(policy), self._take)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever)
        self._thread.start()
        self.view = self.call(ReadModel, 1)

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def call(self, function, *arguments):
        async def called():
            return function(*arguments)

        return self.wait(called())

    def hears(self, asset, labels, unit=0, hours_ago=0):
        start_ns = time.time_ns() - hours_ago * 3600 * 10**9 if hours_ago else None
        blocks = blocks_in(captures_of(asset, labels, unit, start_ns=start_ns))
        self.wait(self._pipeline.push(blocks))
        self.wait(self._pipeline.tick())

    def reads(self, asset, temperatures_c, load_pu=0.8, times=1):
        for _ in range(times):
            reading = Reading(asset, time.time_ns(), load_pu, 1.0, temperatures_c)
            self.wait(self._pipeline.push([reading]))
        self.wait(self._pipeline.tick())

    def orders(self, asset, action, **fields):
        command = Command(id=str(len(self.records)), asset=asset, action=action, by="op", **fields)
        self.wait(self._pipeline.command(command))

    def alarm(self, asset):
        return self.view.conditions[asset].alarms[0]

    @contextmanager
    def console(self, users=None, tls=None, session_s=3600, tokens=None, **settings):
        console = Console(self.view, **{"send": self._pipeline.command} | settings)
        listening = console.listening(
            ConsoleSettings(Address("127.0.0.1", 0), users, tls, None, session_s, tokens)
        )
        url = self.wait(listening.__aenter__())
        try:
            yield url
        finally:
            self.wait(listening.__aexit__(None, None, None))

    def _take(self, record):
        self.records.append(record)
        self.view.take(record, datetime.now(UTC))


def ask(url, path="/", form=None, **headers):
    """Return the response, with its `text`. With a form, post it."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if form is not None:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    body = form and urlencode(form, doseq=True)
    connection.request("GET" if form is None else "POST", path, body, headers)
    response = connection.getresponse()
    response.text = response.read().decode("utf-8-sig")
    connection.close()
    return response
