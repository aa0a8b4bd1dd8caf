"""The shell that every report shares: a template that extends `page.html`, written to a file."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from coilwatch.errors import BadInputError


def write_page(template: str, path: Path, **content: object) -> None:
    environment = Environment(
        loader=PackageLoader("coilwatch_lab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "grouped": "{:,}".format}
    page = environment.get_template(template).render(version=version("coilwatch"), **content)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInputError(
            f"{path} cannot be written: {error.strerror}. Choose another place for the report."
        ) from error


def percent(share: float | None) -> str:
    """One error in ten thousand windows must not read as none."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
