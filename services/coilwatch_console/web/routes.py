"""The console's HTTP side. It is given a view, and a way to send commands."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from ssl import SSLContext

from aiohttp import web

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Action, AssetCondition, Command, is_system_asset
from coilwatch.serving.address import Address
from coilwatch_console.escaping import file_stem
from coilwatch_console.pages import contexts, trends
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.access import USER, check_exposure, guard, restrict
from coilwatch_console.web.actions import read_command
from coilwatch_console.web.users import Users

_LARGEST_FORM_BYTES = 32_000


@dataclass(frozen=True)
class ListenSettings:
    """Where the console listens, and whom it lets in."""

    address: Address
    users: Users | None = None
    tls: SSLContext | None = None

    def __post_init__(self) -> None:
        check_exposure(self.address, self.users)


@dataclass(frozen=True)
class Console:
    view: ReadModel
    send: Callable[[Command], Awaitable[None]]
    simulated: bool = False
    receipt_wait_s: float = 5.0

    @asynccontextmanager
    async def listening(self, listen_at: ListenSettings) -> AsyncIterator[str]:
        """Serve the pages, and yield their URL."""
        app = web.Application(
            middlewares=[guard(listen_at.users)], client_max_size=_LARGEST_FORM_BYTES
        )
        app.on_response_prepare.append(restrict)
        app.router.add_get("/", self._fleet)
        app.router.add_get("/asset", self._asset)
        app.router.add_get("/trends.csv", self._csv)
        app.router.add_post("/act", self._act)
        app.router.add_static("/static", Path(__file__).parents[1] / "static")
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=self.receipt_wait_s + 2)
        await runner.setup()
        try:
            host, port = listen_at.address.host, listen_at.address.port
            try:
                await web.TCPSite(runner, host, port, ssl_context=listen_at.tls).start()
            except OSError as error:
                raise listen_at.address.taken() from error
            bound = Address(host, runner.addresses[0][1])
            yield f"{'https' if listen_at.tls else 'http'}://{bound}/"
        finally:
            await runner.cleanup()

    async def _fleet(self, request: web.Request) -> web.Response:
        search = request.query.get("search", "")
        return _html(contexts.fleet_page(self.view, self._visit(request), search))

    async def _asset(self, request: web.Request) -> web.Response:
        query = request.query
        spans = {str(days): days for days in trends.SPANS_DAYS.values()}
        days = spans.get(query.get("days", ""), contexts.Focus.days)
        focus = contexts.Focus(days, query.get("series", ""), query.get("incident", ""))
        condition = self._condition(query.get("name", ""))
        return _html(contexts.asset_page(self.view, self._visit(request), condition, focus))

    async def _csv(self, request: web.Request) -> web.Response:
        asset = self._condition(request.query.get("name", "")).asset
        if topics.TRENDS in self.view.loading:
            raise web.HTTPServiceUnavailable(text="The history is still loading. Try again soon.")
        lines = trends.csv_lines(asset, self.view.database.hours(asset))
        saved_as = {"Content-Disposition": f'attachment; filename="{file_stem(asset)}.csv"'}
        # Without the mark, a spreadsheet reads m/s² in a code page of its own.
        body = (await asyncio.to_thread("".join, lines)).encode("utf-8-sig")
        return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=saved_as)

    async def _act(self, request: web.Request) -> web.Response:
        """Send a command, and answer with what alerting made of it."""
        form = {k: value for k, value in (await request.post()).items() if isinstance(value, str)}
        try:
            command = read_command(form, request.get(USER), datetime.now(UTC))
            if not is_system_asset(command.asset):
                self._condition(command.asset)
            await self.send(command)
        except BadInputError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        except UnavailableError as error:
            unsure = f"Not confirmed, so look in the history before you try again. {error}"
            raise web.HTTPServiceUnavailable(text=unsure) from error
        deadline = time.monotonic() + self.receipt_wait_s
        while (receipt := self.view.receipt(command)) is None:
            if command.action is Action.REMOVE_ASSET and command.asset not in self.view.conditions:
                return web.Response(text=f"{command.asset} is removed.", headers={"Location": "./"})
            if time.monotonic() > deadline:
                waiting = "Sent, but alerting has not answered. It applies once alerting reads it."
                return web.Response(status=HTTPStatus.ACCEPTED, text=waiting)
            await asyncio.sleep(0.05)
        if receipt.refusal:
            raise web.HTTPConflict(text=f"Not recorded: {receipt.refusal}.")
        return web.Response(text=f"Done, and recorded under {command.by}.")

    def _visit(self, request: web.Request) -> contexts.Visit:
        return contexts.Visit(datetime.now(UTC), request.get(USER), self.simulated)

    def _condition(self, asset: str) -> AssetCondition:
        if asset not in self.view.conditions:
            raise web.HTTPNotFound(text=f"No asset is called {asset[:128]!r}.")
        return self.view.conditions[asset]


def _html(page: str) -> web.Response:
    return web.Response(text=page, content_type="text/html")
