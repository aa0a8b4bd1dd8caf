"""Joins calls that a worker's partitions make at the same time, to share one request's cost."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence, Sized
from itertools import islice
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Batcher(Generic[_Item, _Result]):
    """A batch is what was submitted in one turn of the event loop, or during the batch before.

    Batches run one at a time and in order, and nothing waits for a batch to fill.
    """

    def __init__(
        self,
        run: Callable[[Sequence[_Item]], Awaitable[Sequence[_Result | Exception]]],
        share_of: Callable[[_Item], float] = lambda _: 0,
    ) -> None:
        """`run` gives a result for each item. `share_of` tells how much of a batch one fills."""
        self._run, self._share_of = run, share_of
        self._waiting: list[tuple[_Item, asyncio.Future[_Result]]] = []
        self._running: asyncio.Task[None] | None = None

    def submit(self, item: _Item) -> asyncio.Future[_Result]:
        """Cancelling the future does not withdraw the item."""
        result: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run_all())
        return result

    def cancel(self) -> None:
        """Give up every batch. Its callers must have been cancelled first."""
        self._waiting.clear()
        if self._running:
            self._running.cancel()

    async def _run_all(self) -> None:
        while batch := self._next_batch():
            try:
                results = await self._run([item for item, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    def _next_batch(self) -> list[tuple[_Item, asyncio.Future[_Result]]]:
        count, filled = 0, 0.0
        for item, _ in self._waiting:
            filled += self._share_of(item)
            if count and filled > 1:
                break
            count += 1
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        return batch


Stage = Callable[[Sequence[_Item]], Awaitable[Sequence[_Result]]]
"""Computes a result for each item."""


def alone(compute: Callable[[Sequence[_Item]], Iterable[_Result]]) -> Stage[_Item, _Result]:
    async def stage(items: Sequence[_Item]) -> list[_Result]:
        return list(compute(items))

    return stage


def shared(compute: Callable[[Sequence[_Item]], Iterable[_Result]]) -> Stage[_Item, _Result]:
    """Compute the partitions' items together, since numpy is quicker on more at once.

    If that raises, each partition's are computed alone, so that only the cause's fails.
    """

    def attempt(items: Sequence[_Item]) -> list[_Result] | Exception:
        try:
            return list(compute(items))
        except Exception as error:
            return error

    async def run(calls: Sequence[Sequence[_Item]]) -> Sequence[list[_Result] | Exception]:
        results = attempt([item for items in calls for item in items])
        return (
            list(map(attempt, calls)) if isinstance(results, Exception) else split(results, calls)
        )

    return Batcher[Sequence[_Item], list[_Result]](run).submit


def split(results: Iterable[_Result], calls: Iterable[Sized]) -> list[list[_Result]]:
    """Give each call as many of the results as it had items."""
    left = iter(results)
    return [list(islice(left, len(items))) for items in calls]
