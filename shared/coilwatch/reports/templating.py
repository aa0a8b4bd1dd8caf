"""The Jinja settings and filters that the reports and the console's pages share."""

from jinja2 import BaseLoader, Environment, StrictUndefined

from coilwatch.reports import formatting


def new_environment(loader: BaseLoader) -> Environment:
    """Users' text is escaped, and a name that a template lacks is an error."""
    made = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {
        "number": formatting.number,
        "clock": formatting.clock,
        "plain": formatting.plain,
    }
    return made
