"""`coilwatch backtest`: what the live system would have said of an asset's past."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.history.flags import history_options

if TYPE_CHECKING:
    from coilwatch_cli.history.inputs import Inputs


@click.command("backtest")
@history_options
@click.option(
    "--fleet",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The fleet file, for the asset's insulation class, relay limits and other settings.",
)
@click.option(
    "--commissioning-days",
    type=click.FloatRange(0, 3650),
    default=14.0,
    show_default=True,
    help="The least time for which the thermal model and the baselines learn.",
)
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The models that judge recordings. Default: the shipped ones.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE.html",
    help="Also write the result, with measured against expected, as one page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each alert as a line of JSON.")
def command(
    inputs: Inputs,
    fleet: Path | None,
    commissioning_days: float,
    model: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Run logs and dated recordings through the live decisions, in their own time."""
    from coilwatch.baseline.commissioning import DAY_S, Commissioning
    from coilwatch.errors import BadInputError
    from coilwatch.files.outputs import check_output, is_report, write_output
    from coilwatch.serving.heap import settle_heap
    from coilwatch_alerting.fleet_file import read_fleet
    from coilwatch_alerting.rules.policy import Policy
    from coilwatch_cli.history.backtest import run_backtest
    from coilwatch_cli.history.inputs import read_history
    from coilwatch_cli.history.summary import summary_lines

    settle_heap()
    if report:
        check_output(report, is_report, [*inputs.paths, *filter(None, [fleet])])
    policy = Policy(commissioning=Commissioning(commissioning_days * DAY_S))
    if fleet:
        listed = read_fleet(fleet, policy).listed
        if inputs.asset not in listed:
            raise BadInputError(f"{fleet} does not list {inputs.asset}. Check --asset.")
        policy = listed[inputs.asset]
    history = read_history(inputs)
    for note in history.notes:
        click.echo(f"coilwatch: {note}", err=True)
    backtest = run_backtest(history, policy, model, trends=report is not None)
    for line in (a.to_bytes() for a in backtest.alerts) if as_json else summary_lines(backtest):
        click.echo(line)
    if report:
        from coilwatch_cli.history.report import report_page

        write_output(report, report_page(backtest).encode(errors="replace"))
