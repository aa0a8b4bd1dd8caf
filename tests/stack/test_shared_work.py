"""A worker's partitions share their transactions and their calls, and each is still fenced."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from coilwatch.schema.records import Output
from coilwatch.stream.batcher import Batcher, shared
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import Position
from coilwatch.stream.transactions import TransactionError, TransactionWriter
from coilwatch_alerting.shared_calls import SharedCalls
from tests.windowing.partition import noise


def test_a_new_owner_of_one_partition_fences_the_old_ones_open_transaction(deploy):
    async def own(stack, cluster, name, *numbers):
        writer = TransactionWriter(cluster, WINDOWING, name)
        stack.push_async_callback(writer.stop)
        await writer.start()
        logs = [PartitionLog(cluster, WINDOWING, number, writer) for number in numbers]
        for log in logs:
            stack.push_async_callback(log.close)
        return writer, logs, [(await log.open(lambda: None))[0] for log in logs]

    def store(logs, value):
        output = Output(WINDOWING.state, b"T1", value)
        return asyncio.gather(*(log.write([output], Position(), 0) for log in logs))

    async def change_owners(cluster):
        async with AsyncExitStack() as stack:
            old, logs, _ = await own(stack, cluster, "old", 0, 1)
            commits, commit, may_commit = [], old._producer.commit_transaction, asyncio.Semaphore()
            is_committing = asyncio.Event()

            async def commit_once_allowed():
                commits.append(is_committing.set())
                await may_commit.acquire()
                await commit()

            old._producer.commit_transaction = commit_once_allowed
            await store(logs, b"kept")
            assert len(commits) == 1
            is_committing.clear()
            paused = store(logs, b"aborted")
            await is_committing.wait()

            _, heirs, states = await own(stack, cluster, "new", 1)
            may_commit.release()
            with pytest.raises(TransactionError):
                await paused
            await store(heirs, b"later")

            assert states == [{b"T1": b"kept"}]
            _, _, states = await own(stack, cluster, "last", 0, 1)
            assert states == [{b"T1": b"kept"}, {b"T1": b"later"}]

    with deploy(partitions=2) as site:
        asyncio.run(change_owners(site.cluster))


def test_a_batch_keeps_its_order_and_its_size_and_each_caller_gets_its_own_result():
    batches = []

    async def run(items):
        batches.append(items)
        return [ValueError(item) if item == 2 else -item for item in items]

    async def submit():
        batcher = Batcher(run, lambda item: item / 6)
        return await asyncio.gather(*map(batcher.submit, [1, 2, 3, 4, 9]), return_exceptions=True)

    assert list(map(repr, asyncio.run(submit()))) == ["-1", "ValueError(2)", "-3", "-4", "-9"]
    assert batches == [[1, 2, 3], [4], [9]]


def test_a_shared_computation_fails_only_for_the_partition_that_causes_it():
    sizes = []

    def invert(items):
        sizes.append(len(items))
        return [1 / item for item in items]

    async def compute(*calls):
        return await asyncio.gather(*map(shared(invert), calls), return_exceptions=True)

    assert (asyncio.run(compute([1, 2], [], [4])), sizes) == ([[1, 0.5], [], [0.25]], [3])
    good, bad = asyncio.run(compute([2], [0]))
    assert (good, type(bad)) == ([0.5], ZeroDivisionError)


def test_each_partition_gets_its_own_predictions_from_one_call():
    windows, calls = list(noise(0.7).windows()), []

    class Model:
        model = "echo"

        async def predict(self, windows, references):
            calls.append(len(windows))
            return [(one.index, given) for one, given in zip(windows, references, strict=True)]

    async def predict():
        shared = SharedCalls(Model())
        first = shared.predict(windows[:1], "a")
        return await asyncio.gather(first, shared.predict(windows[1:], "bcd"))

    assert asyncio.run(predict()) == [[(0, "a")], [(1, "b"), (2, "c"), (3, "d")]]
    assert calls == [4]
