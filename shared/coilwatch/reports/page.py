"""Fills a template that extends `reports/page.html`, and writes it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader

from coilwatch.errors import BadInputError
from coilwatch.files.outputs import check_output, is_report, write_output
from coilwatch.reports import charts, formatting
from coilwatch.reports.templating import new_environment
from coilwatch.schema.conditions import meaning_of

_OWN = "coilwatch.reports"


def render(template: str, package: str = _OWN, /, **content: object) -> str:
    """The template is in the package's folder `templates`. `simulated` marks every page."""
    defaults = {"now": datetime.now(UTC), "simulated": False}
    return environment(package).get_template(template).render(defaults | content)


def check_report(path: Path, inputs: Iterable[Path | str]) -> None:
    """Refuse before the work starts. `--report *.wav` must not overwrite the first recording."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise BadInputError(f"--report is {path}; give it a name that ends in .html")
    check_output(path, is_report, inputs)


def write_page(path: Path, page: str) -> None:
    write_output(path, page.encode(errors="replace"))


@cache
def environment(package: str) -> Environment:
    made = new_environment(
        ChoiceLoader([PrefixLoader({"reports": PackageLoader(_OWN)}), PackageLoader(package)])
    )
    made.filters |= {
        "percent": formatting.percent,
        "whole_percent": "{:.0%}".format,
        "grouped": "{:,}".format,
        "counted": formatting.counted,
        "words": lambda condition: meaning_of(condition).words,
    }
    made.globals |= {
        "frame": charts,
        "act_when": formatting.ACT_WHEN,
        "version": version("coilwatch"),
    }
    return made
