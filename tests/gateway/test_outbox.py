"""The queue's own logic, with a real spool and a line that fails on cue."""

import asyncio
import random
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch_gateway.forwarding import outbox as outbox_module
from coilwatch_gateway.forwarding.outbox import Outbox, SpoolFullError
from coilwatch_gateway.forwarding.spool import Spool, default_folder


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

    async def send(self, outputs):
        await asyncio.sleep(self.delay_s())
        self.connected = self.up and not self.fails()
        self.received += outputs if self.connected else outputs[: len(outputs) // 2]
        return self.connected


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    for wait in ("_WAIT_FOR_KAFKA_S", "_WAIT_FOR_ROOM_S", "_RETRY_DISK_S"):
        monkeypatch.setattr(outbox_module, wait, 0.01)


@asynccontextmanager
async def running(spool, line, capacity_bytes=10**6):
    with closing(Outbox(spool, capacity_bytes, line)) as outbox:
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
    line = FakeKafka(True, lambda: chance.random() < 0.2, lambda: chance.choice([0, 0, 0.03]))
    outputs = [output(number) for number in range(150)]

    async def run():
        for start in range(0, 150, 30):
            async with running(Spool(tmp_path), line) as outbox:
                for each in outputs[start : start + 30]:
                    safe = await outbox.put([each])
                    await asyncio.sleep(chance.choice([0, 0, 0.004]))
                await safe
        async with running(Spool(tmp_path), line):
            await until(lambda: outputs[-1] in line.received)

    asyncio.run(run())
    assert list(dict.fromkeys(line.received)) == outputs


def test_nothing_is_written_while_kafka_keeps_up(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "_WAIT_FOR_KAFKA_S", 600)
    spool, line, written = Spool(tmp_path), FakeKafka(up=True), []
    spool.append = written.append

    async def run():
        async with running(spool, line) as outbox:
            for number in range(50):
                await (await outbox.put([output(number)]))

    asyncio.run(run())
    assert (len(line.received), written) == (50, [])


def test_the_asset_that_fills_the_spool_is_pushed_back_before_the_others(tmp_path):
    line = FakeKafka(up=False)

    async def fill(outbox, asset):
        for number in range(1000):
            try:
                await (await outbox.put([output(number, asset, 9_934)]))
            except SpoolFullError:
                return number
        return None

    async def run():
        async with running(Spool(tmp_path), line) as outbox:
            assert [await fill(outbox, asset) for asset in ("T1", "T2", "T3")] == [90, 10, 0]
            assert not outbox.put_if_idle(output(0))
            line.up = True
            await until(lambda: len(line.received) == 100)
            await (await outbox.put([output(0, "T3")]))

    asyncio.run(run())
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1.1 * 10**6


def test_a_full_disk_makes_nothing_safe_and_loses_nothing(tmp_path):
    spool, line = Spool(tmp_path), FakeKafka(up=False)
    spool._db.execute("PRAGMA max_page_count = 3")

    async def run():
        async with running(spool, line) as outbox:
            first = await outbox.put([output(0, size=50_000)])
            with pytest.raises(SpoolFullError, match="disk is full"):  # noqa: PT012
                while True:
                    await asyncio.sleep(0.01)
                    await outbox.put([output(1)])
            assert not first.done()
            line.up = True
            await first

    asyncio.run(run())
    assert line.received[0] == output(0, size=50_000)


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
