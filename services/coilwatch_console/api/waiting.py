"""Lets a request wait a moment for the read model, which follows several topics apart."""

import asyncio
import time
from collections.abc import Callable

from aiohttp import web

from coilwatch.schema.topics import Topic
from coilwatch_console.store.read_model import ReadModel

LOOK_EVERY_S = 0.1
_LOADING_S = 5.0


async def comes_true(is_true: Callable[[], bool], within_s: float) -> bool:
    deadline = time.monotonic() + within_s
    while not is_true():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(LOOK_EVERY_S)
    return True


async def until_loaded(view: ReadModel, *needed: Topic) -> None:
    """Refuse rather than answer from a part: an empty list of alarms would be a wrong answer."""
    if not await comes_true(lambda: view.loading.isdisjoint(needed), _LOADING_S):
        raise web.HTTPServiceUnavailable(text="The console is still loading. Try again soon.")
