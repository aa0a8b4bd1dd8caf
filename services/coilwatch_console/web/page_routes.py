"""Answers a request for a page, or for an asset's trends as CSV."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from aiohttp import web

from coilwatch.schema import topics
from coilwatch_console.escaping import file_stem
from coilwatch_console.export.trend_csv import SPREADSHEET_TIME, csv_lines
from coilwatch_console.pages import asset_pages
from coilwatch_console.pages.fleet_choice import FleetChoice
from coilwatch_console.pages.fleet_page import fleet_page
from coilwatch_console.pages.history_page import history_page
from coilwatch_console.pages.incident_page import find_fault, incident_page
from coilwatch_console.pages.trend_choice import TrendChoice
from coilwatch_console.pages.visit import Visit, frame
from coilwatch_console.store.fleet_row import FleetRow
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.snapshots import sources_of
from coilwatch_console.web.access import USER

_CHOICE_COOKIE = "coilwatch_trends"
_CHOICE_KEPT_S = 365 * 86_400


@dataclass(frozen=True)
class PageRoutes:
    view: ReadModel
    simulated: bool

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._fleet),
            web.get("/history", self._history),
            web.get("/asset", self._asset),
            web.get("/trends", self._trends),
            web.get("/trends.csv", self._csv),
            web.get("/signals", self._signals),
            web.get("/incident", self._incident),
        ]

    async def _fleet(self, request: web.Request) -> web.Response:
        return _html(fleet_page(self.view, self._visit(request), FleetChoice.of(request.query)))

    async def _history(self, request: web.Request) -> web.Response:
        return _html(history_page(self.view, self._visit(request), request.query))

    async def _asset(self, request: web.Request) -> web.Response:
        row, choice = self._row(request), _kept_choice(request)
        return _html(asset_pages.overview_page(self.view, self._visit(request), row, choice))

    async def _trends(self, request: web.Request) -> web.Response:
        """A choice that the address gives is kept in the browser, for every asset."""
        row, visit, is_chosen = self._row(request), self._visit(request), "days" in request.query
        choice = TrendChoice.of(request.query.items()) if is_chosen else _kept_choice(request)
        response = _html(asset_pages.trends_page(self.view, visit, row, choice))
        if is_chosen and "X-Requested-With" not in request.headers:
            response.set_cookie(
                _CHOICE_COOKIE, choice.query, max_age=_CHOICE_KEPT_S, httponly=True, samesite="Lax"
            )
        return response

    async def _csv(self, request: web.Request) -> web.Response:
        """With no period or series in the address, it holds them all."""
        asset, database = self._row(request).asset, self.view.database
        if topics.TRENDS in self.view.loading:
            raise web.HTTPServiceUnavailable(text="The history is still loading. Try again soon.")
        choice = TrendChoice.of(request.query.items())
        since_s = choice.since_s(datetime.now(UTC)) if "days" in request.query else 0
        hours = database.trends.hours(asset, since_s, choice.columns)
        sources = sources_of(database.windows.snapshots(asset))
        lines = csv_lines(asset, hours, sources, SPREADSHEET_TIME)
        saved_as = {"Content-Disposition": f'attachment; filename="{file_stem(asset)}.csv"'}
        # Without the mark, a spreadsheet reads m/s² in a code page of its own.
        body = (await asyncio.to_thread("".join, lines)).encode("utf-8-sig")
        return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=saved_as)

    async def _signals(self, request: web.Request) -> web.Response:
        row, channel = self._row(request), request.query.get("channel", "")
        return _html(asset_pages.signals_page(self.view, self._visit(request), row, channel))

    async def _incident(self, request: web.Request) -> web.Response:
        asset, incident = request.query.get("asset", ""), request.query.get("id", "")
        if (fault := find_fault(self.view, asset, incident)) is None:
            raise self._missing(request, "No such incident is on record.")
        channel = request.query.get("channel", "")
        return _html(incident_page(self.view, self._visit(request), asset, fault, channel))

    def _visit(self, request: web.Request) -> Visit:
        is_brief = request.headers.get("X-Requested-With") == "brief"
        return Visit(datetime.now(UTC), request.get(USER), self.simulated, is_brief)

    def _row(self, request: web.Request) -> FleetRow:
        asset = request.query.get("name", "")
        if asset not in self.view.rows:
            raise self._missing(request, f"No asset is called “{asset[:128]}”.")
        return self.view.rows[asset]

    def _missing(self, request: web.Request, sentence: str) -> web.HTTPNotFound:
        page = frame("missing", self.view, self._visit(request), sentence=sentence)
        return web.HTTPNotFound(text=page, content_type="text/html")


def _kept_choice(request: web.Request) -> TrendChoice:
    return TrendChoice.of(parse_qsl(request.cookies.get(_CHOICE_COOKIE, "")))


def _html(page: str) -> web.Response:
    return web.Response(text=page, content_type="text/html")
