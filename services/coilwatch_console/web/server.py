"""The console's HTTP side. It is given a view, and a way to send commands."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from coilwatch.serving.address import Address
from coilwatch_console.api.access import ApiAccess
from coilwatch_console.api.routes import Api
from coilwatch_console.store.like_units import compare_fleet
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.access import guard, restrict
from coilwatch_console.web.actions import Actions
from coilwatch_console.web.commands import Send
from coilwatch_console.web.page_routes import PageRoutes
from coilwatch_console.web.sessions import Sessions
from coilwatch_console.web.settings import ConsoleSettings
from coilwatch_console.web.sign_in import SignIn

_LARGEST_FORM_BYTES = 32_000
_COMPARE_EVERY_S = 3
_COMPARING_SHARE = 0.01
"""Of one core. In a large fleet, like units are compared less often."""


@dataclass(frozen=True)
class Console:
    view: ReadModel
    send: Send
    simulated: bool = False
    receipt_wait_s: float = 5.0

    @asynccontextmanager
    async def listening(self, settings: ConsoleSettings) -> AsyncIterator[str]:
        """Serve the pages, and yield their URL."""
        app = self._application(settings)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=self.receipt_wait_s + 2)
        await runner.setup()
        comparing = asyncio.create_task(self._compare_like_units())
        try:
            host, port = settings.address.host, settings.address.port
            try:
                await web.TCPSite(runner, host, port, ssl_context=settings.tls).start()
            except OSError as error:
                raise settings.address.taken() from error
            bound = Address(host, runner.addresses[0][1])
            yield f"{'https' if settings.tls else 'http'}://{bound}/"
        finally:
            comparing.cancel()
            await runner.cleanup()

    def _application(self, settings: ConsoleSettings) -> web.Application:
        sessions = Sessions(self.view.database.connection, settings.session_s)
        sign_in = SignIn(settings.users, sessions) if settings.users else None
        app = web.Application(middlewares=[guard(sign_in)], client_max_size=_LARGEST_FORM_BYTES)
        app.on_response_prepare.append(restrict)
        app.add_routes(PageRoutes(self.view, self.simulated).routes())
        app.add_routes(Actions(self.view, self.send, self.receipt_wait_s).routes())
        app.add_routes(sign_in.routes() if sign_in else [])
        app.router.add_static("/static", Path(__file__).parents[1] / "static")
        access = ApiAccess(settings.tokens, has_users=settings.users is not None)
        Api(self.view, self.send, access, self.receipt_wait_s).add_to(app)
        return app

    async def _compare_like_units(self) -> None:
        """It takes too long for a page to wait for, so pages show the latest comparison."""
        view = self.view
        while True:
            started_s = time.monotonic()
            fleet = list(view.conditions.values()), dict(view.indicators)
            view.like_units = await asyncio.to_thread(compare_fleet, *fleet)
            taken_s = time.monotonic() - started_s
            await asyncio.sleep(max(_COMPARE_EVERY_S, taken_s / _COMPARING_SHARE))
