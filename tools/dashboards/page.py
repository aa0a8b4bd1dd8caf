"""Lays rows of panels out as a dashboard, with the variables that every query uses."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.models import dashboard as model

from tools.dashboards.panels import SOURCE
from tools.dashboards.queries import OUR_JOBS

_COLUMNS = 24
_TAG = "coilwatch"


def page(
    uid: str, title: str, meaning: str, since: str, rows: Mapping[str, Sequence[model.Panel]]
) -> model.Dashboard:
    source = model.VariableModel(
        model.VariableType.DATASOURCE,
        "datasource",
        "Data source",
        query="prometheus",
        refresh=model.VariableRefresh.ON_DASHBOARD_LOAD,
    )
    installation = model.VariableModel(
        model.VariableType.QUERY,
        "installation",
        "Installation",
        query=f"label_values(up{{{OUR_JOBS}}}, installation)",
        datasource=SOURCE,
        refresh=model.VariableRefresh.ON_TIME_RANGE_CHANGED,
        sort=model.VariableSort.ALPHABETICAL_ASC,
    )
    others = model.DashboardLink(
        "Coilwatch",
        model.DashboardLinkType.DASHBOARDS,
        tags=[_TAG],
        include_vars=True,
        keep_time=True,
    )
    return model.Dashboard(
        uid=uid,
        title=title,
        description=meaning,
        tags=[_TAG],
        graph_tooltip=model.DashboardCursorSync.CROSSHAIR,
        time=model.DashboardDashboardTime(f"now-{since}", "now"),
        refresh="30s",
        panels=_lay_out(rows),
        templating=model.DashboardDashboardTemplating([source, installation]),
        annotations=model.AnnotationContainer([]),
        links=[others],
    )


def _lay_out(rows: Mapping[str, Sequence[model.Panel]]) -> list[model.Panel | model.RowPanel]:
    placed: list[model.Panel | model.RowPanel] = []
    bottom = 0
    for title, panels in rows.items():
        heading = model.GridPos(1, _COLUMNS, 0, bottom)
        placed.append(model.RowPanel(title=title, grid_pos=heading, id_val=len(placed) + 1))
        left, top = 0, bottom + 1
        for panel in panels:
            place = panel.grid_pos or model.GridPos()
            if left + place.w > _COLUMNS:
                left, top = 0, bottom
            panel.grid_pos = model.GridPos(place.h, place.w, left, top)
            panel.id_val = len(placed) + 1
            left, bottom = left + place.w, max(bottom, top + place.h)
            placed.append(panel)
    return placed
