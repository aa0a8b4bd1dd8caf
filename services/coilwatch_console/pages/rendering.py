"""Fills the templates, for the console's pages and for the report."""

from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from coilwatch_console.escaping import link
from coilwatch_console.pages import charts, wording
from coilwatch_console.pages.ranking import is_live


def render(template: str, **content: object) -> str:
    return environment().get_template(template).render(content)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("coilwatch_console", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {
        "number": wording.number,
        "clock": wording.clock,
        "ago": wording.ago,
        "duration": wording.duration,
        "words": wording.condition_words,
        "plain": wording.plain,
        "series": wording.series_words,
        "percent": "{:.0%}".format,
    }
    made.tests["live"] = is_live
    made.globals |= {"link": link, "frame": charts, "version": version("coilwatch")}
    return made
