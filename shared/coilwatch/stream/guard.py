"""Replaces a processor that has raised, since its state in memory may be half changed."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Generic, TypeVar

import structlog

from coilwatch.schema.records import Processor, Step

P = TypeVar("P", bound=Processor)

log = structlog.get_logger()


class GuardedProcessor(Generic[P]):
    def __init__(self, processor: P, reload: Callable[[], Awaitable[P]]) -> None:
        self.processor = processor
        self._reload = reload
        """Makes a processor from what has been written."""
        self._reloading = asyncio.Lock()
        self._failures = 0

    @property
    def has_failed(self) -> bool:
        return self._failures > 0

    async def call(self, method: Callable[[P], Step | Awaitable[Step]]) -> Step | Exception:
        """Return the method's step, or what it raised once a new processor is in place."""
        while True:
            async with self._reloading:
                failures = self._failures
            try:
                result = method(self.processor)
                step = await result if isawaitable(result) else result
            except Exception as error:
                log.exception("the processor failed")
                self._failures += 1
                async with self._reloading:
                    self.processor = await self._reload()
                return error
            # A command may have failed, and replaced the processor, while this call was waiting.
            if failures == self._failures:
                return step
