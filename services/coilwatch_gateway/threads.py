"""The gateway's threads: for calls that may block on the network or on a share."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle_threads = Semaphore(0)


def schedule_as_batch() -> None:
    """Call before threads start. One that is woken then waits its turn, and interrupts no other.

    A request passes through five of them, and one that interrupts must wait for the GIL anyway.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # A sandbox may refuse.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


async def detached(
    call: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    """Like `asyncio.to_thread`, whose threads the process would wait for.

    No call waits for another, since one on a share that has gone may never return.
    """
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(call(*args, **kwargs))
        except Exception as error:
            result.set_exception(error)

    if not _idle_threads.acquire(blocking=False):
        Thread(target=_serve, daemon=True).start()
    _calls.put(run)
    return await asyncio.wrap_future(result)


def _serve() -> None:
    while True:
        _calls.get()()
        _idle_threads.release()
