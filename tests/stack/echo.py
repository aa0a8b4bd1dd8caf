"""A worker in the test's own process, whose processor only writes down what it is given."""

import asyncio
import json
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Thread

import uvloop

from coilwatch.schema import topics
from coilwatch.schema.records import Output, Step
from coilwatch.serving.health import Health
from coilwatch.serving.process import RestartError
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.worker import Worker
from tests.deployment import eventually

JOB = replace(WINDOWING, takes_commands=True, batch=8)


class Echo:
    """Copies each record to `trends`, with a count that it keeps in its state."""

    def __init__(self, state, run):
        self.count = int(state.get(b"count", 0))
        self.run = run
        run.loads += 1

    async def process(self, records):
        await self.run.before(records)
        return self.apply_commands(records)

    def apply_commands(self, records):
        outputs = []
        for record in records:
            self.count += 1
            if record.value == b"poison":
                raise ZeroDivisionError
            text = record.value.decode("latin-1")
            echo = {"count": self.count, "topic": record.topic.name, "value": text}
            padding = b" " * topics.MAX_RECORD_BYTES * (record.value == b"oversized")
            outputs.append(Output(topics.TRENDS, record.key, json.dumps(echo).encode() + padding))
        return Step([*outputs, Output(self.run.job.state, b"count", b"%d" % self.count)])

    def on_tick(self, tick):
        self.run.ticks.append(tick)
        losses = (loss.model_dump_json().encode() for loss in tick.losses)
        return Step([Output(topics.ALERTS, b"loss", loss) for loss in losses])


class Run:
    def __init__(self, cluster, job, before):
        self.cluster, self.job, self.before = cluster, job, before
        self.ticks, self.health, self.loads = [], Health(), 0

    async def serve(self):
        """Start again as `run_service` does."""
        self.loop, self.stop = asyncio.get_running_loop(), asyncio.Event()
        while not self.stop.is_set():
            with suppress(RestartError):
                worker = Worker(self.cluster, self.job, lambda _, state: Echo(state, self))
                await worker.run(self.health, self.stop)


async def at_once(_):
    pass


@contextmanager
def echoing(site, job=JOB, before=at_once):
    run = Run(site.cluster, job, before)
    thread = Thread(target=uvloop.run, args=[run.serve()], daemon=True)
    thread.start()
    try:
        eventually(lambda: run.ticks or not thread.is_alive())
        yield run
    finally:
        run.loop.call_soon_threadsafe(run.stop.set)
        thread.join(30)


def send(site, *values, topic=topics.SAMPLES):
    for value in values:
        site.produce(topic, "T1", value.encode())


def echoed(site, last):
    """Return every value that was echoed, once `last` has been."""

    def values():
        return [echo["value"] for echo in site.json(topics.TRENDS)]

    eventually(lambda: last in values())
    return values()


def losses(site, count=1):
    eventually(lambda: len(site.json(topics.ALERTS)) >= count)
    return site.json(topics.ALERTS)
