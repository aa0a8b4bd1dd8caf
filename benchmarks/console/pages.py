"""The size and the CPU time of each page, over HTTP, with every asset in alarm."""

import asyncio
import resource
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import count
from statistics import median

import aiohttp

from benchmarks.console.fleet import Original
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output, Record
from coilwatch.serving.address import Address
from coilwatch_console.store.like_units import compared_indicators
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.server import Console
from coilwatch_console.web.settings import ConsoleSettings

MOST_KB, MOST_MS = 300, 100

_REPEATS = 9
_PAST_INCIDENTS = 3


async def measure_pages(original: Original, assets: int, days: int) -> bool:
    """Print a row for each page, and tell whether all are within the targets."""
    view = _filled(original, assets, days)
    own, incident = f"name={original.asset}", original.condition.alarms[0].incident
    paths = {
        "Fleet": "",
        "Fleet, last page by winding": "?sort=-winding&page=9999",
        "Fleet, searched": "?search=site+1+chillers&state=unacknowledged",
        "Alarm history": "history",
        "Alarm history, searched": "history?search=tx&severity=low",
        "Asset": f"asset?{own}",
        "Trends, 13 months": f"trends?{own}&days=400",
        "Trends against load, 13 months": f"trends?{own}&days=400&against=load",
        "Signals": f"signals?{own}",
        "Evidence": f"incident?asset={original.asset}&id={incident}",
    }

    async def unsent(_: Command) -> None:
        raise AssertionError("no page sends a command")

    print("| Page | kB | CPU, ms: median (most) | Refresh: kB | CPU, ms |\n|---|---|---|---|---|")
    is_met, settings = True, ConsoleSettings(Address("127.0.0.1", 0))
    async with Console(view, unsent).listening(settings) as url:
        while not view.like_units.outliers:
            await asyncio.sleep(0.2)
        async with aiohttp.ClientSession(url, cookie_jar=aiohttp.DummyCookieJar()) as session:
            for name, path in paths.items():
                kb, times_ms = await _cost(session, path, {})
                brief_kb, brief_ms = await _cost(session, path, {"X-Requested-With": "brief"})
                page = f"{kb:.0f} | {median(times_ms):.0f} ({max(times_ms):.0f})"
                print(f"| {name} | {page} | {brief_kb:.0f} | {median(brief_ms):.0f} |")
                is_met &= kb < MOST_KB and median(times_ms) < MOST_MS
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
    return is_met


async def _cost(
    session: aiohttp.ClientSession, path: str, headers: dict[str, str]
) -> tuple[float, list[float]]:
    """The client's share counts too. The first request, which compiles templates, does not."""
    times_ms = []
    for _ in range(1 + _REPEATS):
        started_s = time.process_time()
        async with session.get(f"/{path}", headers=headers, raise_for_status=True) as response:
            size = len(await response.read())
        times_ms.append(1000 * (time.process_time() - started_s))
    return size / 1e3, times_ms[1:]


def _filled(original: Original, assets: int, days: int) -> ReadModel:
    view, now, offsets = ReadModel(1), datetime.now(UTC), count(len(original.records))

    def take(outputs: Iterable[Output]) -> None:
        records = [
            Record(o.topic, 0, next(offsets), time.time_ns(), o.key, o.value) for o in outputs
        ]
        view.take_batch(records, now)

    view.take_batch(original.records, now)
    take(original.trend_of(original.asset, hours) for hours in range(1, 24 * days))
    compared = compared_indicators(original.snapshot.indicators)
    for first in range(1, assets, 100):
        numbers = range(first, min(first + 100, assets))
        take(map(original.condition_of, numbers))
        take(one for n in numbers for one in original.past_incidents_of(n, _PAST_INCIDENTS))
    view.indicators |= {asset: dict(compared) for asset in view.conditions}
    return view
