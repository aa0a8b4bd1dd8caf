"""Streams the fleet's alerts as server-sent events, from any place that a client has reached."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime

from aiohttp import web

from coilwatch.schema import topics
from coilwatch.schema.documents import Form
from coilwatch_console.api import queries, reading
from coilwatch_console.api.cursors import StreamPlace, is_known, newest_place
from coilwatch_console.api.waiting import LOOK_EVERY_S, comes_true, until_loaded
from coilwatch_console.store.read_model import ReadModel

STATUS_EVERY_S = 10.0
REPLICA_LAG_S = 2.0
"""How long a cursor from another replica may be ahead of this one."""

_BATCH = 200
_MOST_STREAMS = 100
_SLOWEST_READ_S = 60.0


class EventStreams:
    """No stream has a queue: each reads the store at its client's pace."""

    def __init__(self, view: ReadModel) -> None:
        self._view, self._count = view, 0
        self._is_closing = False

    async def close(self, _: web.Application) -> None:
        self._is_closing = True

    async def stream(
        self, request: web.Request, query: queries.EventsQuery, is_allowed: Callable[[], bool]
    ) -> web.StreamResponse:
        """`is_allowed` is asked again with each status, so that a withdrawn token ends a stream."""
        place = await self._start(query.cursor)
        if self._count >= _MOST_STREAMS:
            raise web.HTTPServiceUnavailable(text=f"{_MOST_STREAMS} streams are open, the most.")
        # A proxy such as nginx would otherwise hold the events back.
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        response = web.StreamResponse(headers=headers)
        self._count += 1
        try:
            await response.prepare(request)
            async for events in self._events(place, query.follow, is_allowed):
                async with asyncio.timeout(_SLOWEST_READ_S):
                    await response.write(events)
        except (ConnectionError, TimeoutError):
            if request.transport:
                request.transport.abort()
        finally:
            self._count -= 1
        return response

    async def _start(self, cursor: str | None) -> StreamPlace:
        view = self._view
        await until_loaded(view, topics.ALERTS)
        partitions = view.heartbeats.health(datetime.now(UTC)).partitions
        if cursor is None:
            return newest_place(view, partitions)[0]
        place = StreamPlace.parse(cursor)
        if not await comes_true(lambda: is_known(view, partitions, place), REPLICA_LAG_S):
            raise web.HTTPGone(
                text="The cursor is from other topics, or older than the alerts that are kept. "
                "Read /alarms again, and go on from its cursor."
            )
        return place

    async def _events(
        self, place: StreamPlace, follow: bool, is_allowed: Callable[[], bool]
    ) -> AsyncIterator[bytes]:
        status_due_s = 0.0
        while not self._is_closing:
            if time.monotonic() >= status_due_s:
                if not is_allowed():
                    return
                status_due_s = time.monotonic() + STATUS_EVERY_S
                yield _event("status", place, await reading.status(self._view, queries.Query()))
            events = []
            for found in self._view.database.alarms.alerts_after(place.offsets, _BATCH):
                place = place.after(*found)
                events.append(_event("alert", place, found[2]))
            if events:
                yield b"".join(events)
            elif not follow:
                return
            await asyncio.sleep(0 if events else LOOK_EVERY_S)


def _event(kind: str, place: StreamPlace, data: Form) -> bytes:
    return f"event: {kind}\nid: {place}\ndata: {data.model_dump_json()}\n\n".encode()
