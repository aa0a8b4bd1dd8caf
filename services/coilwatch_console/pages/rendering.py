"""Fills the templates of the console's pages."""

from functools import cache

from jinja2 import Environment, PackageLoader

from coilwatch.indicator_words import words_of
from coilwatch.reports import formatting
from coilwatch.reports.templating import new_environment
from coilwatch_console.escaping import link
from coilwatch_console.findings import FINDINGS, finding_words
from coilwatch_console.pages import advice, wording
from coilwatch_console.roles import SHELVES_HOURS


def render(template: str, **content: object) -> str:
    return environment().get_template(template).render(content)


@cache
def environment() -> Environment:
    made = new_environment(PackageLoader("coilwatch_console", ""))
    made.filters |= {
        "ago": wording.ago,
        "duration": formatting.duration,
        "words": wording.condition_words,
        "indicator": words_of,
        "minute": wording.minute,
        "finding": finding_words,
        "how_soon": advice.how_soon,
        "what_is_seen": advice.what_is_seen,
        "next_step": advice.next_step,
        "also_found": advice.also_found,
        "thousands": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    made.globals |= {"link": link, "offered_findings": FINDINGS, "shelves": SHELVES_HOURS}
    return made
