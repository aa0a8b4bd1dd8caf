"""The three kinds of panel that the dashboards use."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.models import bargauge, common, prometheus, stat, timeseries
from grafana_foundation_sdk.models import dashboard as model

SOURCE = model.DataSourceRef("prometheus", "${datasource}")
NEUTRAL = "blue"

Queries = str | Mapping[str, str]
"""One expression, or expressions by their legends."""
Steps = Sequence[tuple[float | None, str]]
"""Each colour with the value from which it applies. The first has None."""


def tile(
    title: str,
    meaning: str,
    queries: Queries,
    steps: Steps = ((None, NEUTRAL),),
    *,
    unit: str = "none",
    decimals: int | None = 0,
    width: int = 4,
    words: Mapping[int, str] | None = None,
    text: common.BigValueTextMode = common.BigValueTextMode.AUTO,
) -> model.Panel:
    """The value now. A range query would go on showing the last value of a dead service."""
    panel = _panel("stat", title, meaning, queries, width, 4, instant=True)
    # Otherwise no data takes the first step's colour, which is often green.
    nothing = model.DashboardSpecialValueMapOptions(
        model.SpecialValueMatch.NULL_AND_NAN, model.ValueMappingResult("No data", "gray")
    )
    mappings: list[model.ValueMapping] = [model.SpecialValueMap(nothing)]
    if words:
        named = {str(value): model.ValueMappingResult(word) for value, word in words.items()}
        mappings.append(model.ValueMap(named))
    panel.field_config = model.FieldConfigSource(
        model.FieldConfig(
            unit=unit,
            decimals=decimals,
            mappings=mappings,
            thresholds=_thresholds(steps),
            color=model.FieldColor(model.FieldColorModeId.THRESHOLDS),
        )
    )
    panel.options = stat.Options(
        graph_mode=common.BigValueGraphMode.NONE,
        color_mode=common.BigValueColorMode.BACKGROUND,
        text_mode=text,
        reduce_options=common.ReduceDataOptions(calcs=["last"]),
        orientation=common.VizOrientation.AUTO,
    )
    return panel


def graph(
    title: str,
    meaning: str,
    queries: Queries,
    *,
    unit: str = "short",
    stacked: bool = False,
    signed: bool = False,
    colours: Mapping[str, str] | None = None,
) -> model.Panel:
    panel = _panel("timeseries", title, meaning, queries, 8, 8, instant=False)
    style = timeseries.FieldConfig(
        draw_style=common.GraphDrawStyle.LINE,
        fill_opacity=60 if stacked else 10,
        show_points=common.VisibilityMode.AUTO,
        stacking=common.StackingConfig(common.StackingMode.NORMAL, "A") if stacked else None,
    )
    defaults = model.FieldConfig(
        unit=unit,
        min_val=None if signed else 0,
        color=model.FieldColor(model.FieldColorModeId.PALETTE_CLASSIC),
        custom=style,
    )
    panel.field_config = model.FieldConfigSource(defaults, _coloured(colours or {}))
    panel.options = timeseries.Options(
        legend=common.VizLegendOptions(
            common.LegendDisplayMode.LIST, common.LegendPlacement.BOTTOM, show_legend=True
        ),
        tooltip=common.VizTooltipOptions(
            common.TooltipDisplayMode.MULTI, common.SortOrder.DESCENDING
        ),
    )
    return panel


def bars(
    title: str, meaning: str, queries: Queries, colours: Mapping[str, str] | None = None
) -> model.Panel:
    panel = _panel("bargauge", title, meaning, queries, 8, 8, instant=True)
    defaults = model.FieldConfig(unit="none", decimals=0, min_val=0, color=_fixed(NEUTRAL))
    panel.field_config = model.FieldConfigSource(defaults, _coloured(colours or {}))
    panel.options = bargauge.Options(
        display_mode=common.BarGaugeDisplayMode.BASIC,
        name_placement=common.BarGaugeNamePlacement.LEFT,
        legend=common.VizLegendOptions(),
        reduce_options=common.ReduceDataOptions(calcs=["last"]),
        orientation=common.VizOrientation.HORIZONTAL,
    )
    return panel


def _panel(
    kind: str, title: str, meaning: str, queries: Queries, width: int, height: int, instant: bool
) -> model.Panel:
    by_legend = {title: queries} if isinstance(queries, str) else queries
    return model.Panel(
        kind,
        title=title,
        description=meaning,
        datasource=SOURCE,
        grid_pos=model.GridPos(height, width),
        # Grafana takes the scrape interval to be 15 s unless told, and rates would then have gaps.
        interval="30s",
        targets=[
            prometheus.Dataquery(
                expression,
                instant=instant,
                range_val=not instant,
                editor_mode=prometheus.QueryEditorMode.CODE,
                legend_format=legend,
                ref_id=ascii_uppercase[number],
                datasource=SOURCE,
                interval="30s",
            )
            for number, (legend, expression) in enumerate(by_legend.items())
        ],
    )


def _thresholds(steps: Steps) -> model.ThresholdsConfig:
    absolute = model.ThresholdsMode.ABSOLUTE
    return model.ThresholdsConfig(absolute, [model.Threshold(*step) for step in steps])


def _fixed(colour: str) -> model.FieldColor:
    return model.FieldColor(model.FieldColorModeId.FIXED, colour)


def _coloured(colours: Mapping[str, str]) -> list[model.DashboardFieldConfigSourceOverrides]:
    return [
        model.DashboardFieldConfigSourceOverrides(
            model.MatcherConfig("byName", name), [model.DynamicConfigValue("color", _fixed(colour))]
        )
        for name, colour in colours.items()
    ]
