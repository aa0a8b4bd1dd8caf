"""The queue's own logic, with a real spool and a Kafka that fails on cue."""

import asyncio
import random
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from functools import partial

import pytest
from prometheus_client import REGISTRY

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch_gateway.forwarding import outbox as outbox_module
from coilwatch_gateway.forwarding.outbox import Outbox, SpoolFullError
from coilwatch_gateway.forwarding.spool import Spool, default_folder
from coilwatch_gateway.rate_limit import Traffic


class FakeKafka:
    batch_bytes = 5_000

    def __init__(self, up, fails=lambda: False, delay_s=lambda: 0):
        self.up, self.fails, self.delay_s = up, fails, delay_s
        self.connected = up
        self.received = []

    async def connect(self):
        while not self.connected:
            await asyncio.sleep(0.005)
            self.connected = self.up

    async def send(self, outputs, waited_s):
        await asyncio.sleep(self.delay_s())
        self.connected = self.up and not self.fails()
        self.received += outputs if self.connected else outputs[: len(outputs) // 2]
        return self.connected


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    for wait in ("_WAIT_FOR_KAFKA_S", "_WAIT_FOR_ROOM_S", "_RETRY_DISK_S", "_POLL_DEFERRED_S"):
        monkeypatch.setattr(outbox_module, wait, 0.01)


@asynccontextmanager
async def running(spool, kafka, capacity_bytes=10**6):
    with closing(Outbox(spool, capacity_bytes, kafka)) as outbox:
        async with asyncio.timeout(120), asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in (outbox.forward(), outbox.save())]
            yield outbox
            for task in tasks:
                task.cancel()


def output(number, asset="T1", size=1_000):
    return Output(topics.SAMPLES, asset.encode(), str(number).encode().ljust(size))


async def until(probe):
    while not probe():
        await asyncio.sleep(0.005)


@pytest.mark.parametrize("seed", range(3))
def test_what_was_called_safe_arrives_in_order_through_stalls_failures_and_restarts(tmp_path, seed):
    chance = random.Random(seed)
    kafka = FakeKafka(True, lambda: chance.random() < 0.2, lambda: chance.choice([0, 0, 0.03]))
    senders = {
        "live": (Traffic.BLOCKS, 0),
        "fast": (Traffic.BLOCKS, 0.05),
        "old": (Traffic.HISTORY, 0),
    }
    outputs = [output(number, chance.choice(list(senders))) for number in range(150)]

    async def run():
        for start in range(0, 150, 30):
            async with running(Spool(tmp_path), kafka) as outbox:
                safe = []
                for each in outputs[start : start + 30]:
                    traffic, delay_s = senders[each.key.decode()]
                    safe.append(await outbox.put([each], traffic, time.monotonic() + delay_s))
                    await asyncio.sleep(chance.choice([0, 0, 0.004]))
                await asyncio.gather(*safe)
        async with running(Spool(tmp_path), kafka):
            await until(lambda: set(kafka.received) == set(outputs))

    asyncio.run(run())
    by_asset = partial(sorted, key=lambda each: each.key)
    assert by_asset(dict.fromkeys(kafka.received)) == by_asset(outputs)


def test_live_data_passes_history_in_the_spool_even_after_a_restart(tmp_path):
    kafka, history = FakeKafka(up=False), [output(number) for number in range(200)]

    async def run():
        async with running(Spool(tmp_path), kafka) as outbox:
            await (await outbox.put(history, Traffic.HISTORY))
            await (await outbox.put([output("before")]))
        async with running(Spool(tmp_path), kafka) as outbox:
            await (await outbox.put([output("after")]))
            kafka.up = True
            await until(lambda: len(kafka.received) == 202)

    asyncio.run(run())
    assert kafka.received == [output("before"), output("after"), *history]


def test_a_record_that_is_not_due_is_safe_at_once_and_others_pass_it(tmp_path):
    kafka = FakeKafka(up=True)

    async def run():
        async with running(Spool(tmp_path), kafka) as outbox:
            await (await outbox.put([output(0, "fast")], due_s=time.monotonic() + 3600))
            await outbox.put([output(1, "other")])
            await until(lambda: kafka.received)

    asyncio.run(run())
    assert kafka.received == [output(1, "other")]


def test_forwarding_goes_on_while_the_disk_takes_no_write_at_all(tmp_path):
    spool, kafka = Spool(tmp_path), FakeKafka(up=False)
    outputs = [output(number) for number in range(200)]

    async def run():
        async with running(spool, kafka) as outbox:
            await (await outbox.put(outputs[:199]))
            spool._db.execute("PRAGMA query_only = ON")
            kafka.up = True
            await (await outbox.put(outputs[199:]))
            await outbox._on_disk(spool._db.execute, "PRAGMA query_only = OFF")
            while await outbox._on_disk(spool.sizes):
                await asyncio.sleep(0.005)

    asyncio.run(run())
    assert kafka.received == outputs


def test_nothing_is_written_while_kafka_keeps_up(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "_WAIT_FOR_KAFKA_S", 600)
    spool, kafka, written = Spool(tmp_path), FakeKafka(up=True), []
    spool.append = written.append

    async def run():
        async with running(spool, kafka) as outbox:
            for number in range(50):
                await (await outbox.put([output(number)]))

    asyncio.run(run())
    assert (len(kafka.received), written) == (50, [])


def test_the_asset_that_fills_the_spool_is_pushed_back_before_the_others(tmp_path):
    kafka = FakeKafka(up=False)

    async def fill(outbox, asset, traffic=Traffic.BLOCKS):
        for number in range(1000):
            try:
                await (await outbox.put([output(number, asset, 9_934)], traffic))
            except SpoolFullError:
                return number
        return None

    async def run():
        async with running(Spool(tmp_path), kafka) as outbox:
            assert await fill(outbox, "T1", Traffic.HISTORY) == 50
            assert not outbox.put_letter(output(0))
            assert await fill(outbox, "T1") == 40
            assert await fill(outbox, "T1", Traffic.READINGS) == 5
            assert [await fill(outbox, asset) for asset in ("T2", "T3")] == [5, 0]
            kafka.up = True
            await until(lambda: len(kafka.received) == 100)
            await (await outbox.put([output(0, "T3")]))

    asyncio.run(run())
    assert (tmp_path / "spool.sqlite").stat().st_size < 1.1 * 10**6


def test_a_full_disk_makes_nothing_safe_and_loses_nothing(tmp_path):
    spool, kafka = Spool(tmp_path), FakeKafka(up=False)
    spool._db.execute("PRAGMA max_page_count = 3")

    async def run():
        async with running(spool, kafka) as outbox:
            first = await outbox.put([output(0, size=50_000)])
            # A sender that awaits its answer offers nothing more, and is held all the same.
            await until(lambda: REGISTRY.get_sample_value("coilwatch_spool_full"))
            with pytest.raises(SpoolFullError, match="disk is full"):  # noqa: PT012
                while True:
                    await asyncio.sleep(0.01)
                    await outbox.put([output(1)])
            assert not first.done()
            kafka.up = True
            await first

    asyncio.run(run())
    assert kafka.received[0] == output(0, size=50_000)


def test_a_spool_has_one_owner_and_a_version(tmp_path):
    with closing(Spool(tmp_path)), pytest.raises(UnavailableError, match="another gateway"):
        Spool(tmp_path)

    with closing(sqlite3.connect(tmp_path / "spool.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(BadInputError, match="has version 2, not 1"):
        Spool(tmp_path)


def test_a_file_that_is_no_spool_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "spool.sqlite").write_text("minutes of the meeting" * 10)

    with pytest.raises(BadInputError, match="--spool"):
        Spool(tmp_path)
    assert (tmp_path / "spool.sqlite").read_text() == "minutes of the meeting" * 10


def test_each_prefix_has_a_default_spool_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    assert default_folder("north") == tmp_path / "coilwatch" / "north" / "spool"
