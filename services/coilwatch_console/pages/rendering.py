"""Fills the templates, for the console's pages and for the report."""

from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from coilwatch_console.escaping import link
from coilwatch_console.pages import charts, wording
from coilwatch_console.pages.ranking import is_live


def render(template: str, **content: object) -> str:
    return _environment().get_template(template).render(content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("coilwatch_console", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "number": wording.number,
        "clock": wording.clock,
        "ago": wording.ago,
        "words": wording.condition_words,
        "plain": wording.plain,
        "series": wording.series_words,
        "percent": "{:.0%}".format,
    }
    environment.tests["live"] = is_live
    environment.globals |= {"link": link, "frame": charts, "version": version("coilwatch")}
    return environment
