"""Fills the templates, for the console's pages and for the report."""

from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from coilwatch.indicator_words import words_of
from coilwatch.schema.faults import is_live, is_unacknowledged
from coilwatch_console.escaping import link
from coilwatch_console.findings import FINDINGS, finding_words
from coilwatch_console.pages import advice, charts, wording
from coilwatch_console.roles import SHELVES_HOURS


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
        "indicator": words_of,
        "minute": wording.minute,
        "finding": finding_words,
        "how_soon": advice.how_soon,
        "what_is_seen": advice.what_is_seen,
        "next_step": advice.next_step,
        "tests": advice.confirming_tests,
        "thousands": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    made.tests |= {"live": is_live, "unacknowledged": is_unacknowledged}
    made.globals |= {"link": link, "frame": charts, "version": version("coilwatch")}
    made.globals |= {"offered_findings": FINDINGS, "shelves": SHELVES_HOURS}
    return made
