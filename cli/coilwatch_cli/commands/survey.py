"""`coilwatch survey`: one recording of each of many units, compared and ranked."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.baseline.survey import SurveyedUnit
    from coilwatch.files import ReadOptions
    from coilwatch.signals.recording import Recording


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Also write the ranking as one page, which prints.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each unit.")
@read_options
def command(
    files: tuple[str, ...], report: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """Rank units by how far one recording of each is from the others.

    It needs no history, and at least three units. The more alike they are in design and in where
    their sensors sit, the more the ranking means.
    """
    from tqdm import tqdm

    from coilwatch.api.result import in_true_units
    from coilwatch.baseline.survey import survey
    from coilwatch.files import open_recording
    from coilwatch.reports.page import check_report, write_page
    from coilwatch.reports.recordings import RecordingFacts, for_a_reader, short_names
    from coilwatch.reports.survey import survey_page

    if report:
        check_report(report, files)
    facts, unread, names = {}, {}, short_names(files)

    def recordings() -> Iterator[tuple[str, Recording]]:
        for file in tqdm(dict.fromkeys(files), unit="recording", leave=False, disable=None):
            try:
                recording = open_recording(Path(file), options)
                recording.capture()
            except BadInputError as error:
                click.echo(f"coilwatch: {error}", err=True)
                unread[names[file]] = for_a_reader(str(error), file)
            else:
                facts[file] = RecordingFacts.of(recording, names[file], recording.warnings)
                yield file, recording

    units = [
        replace(unit, reasons=in_true_units(unit.reasons, facts[unit.name].sources))
        for unit in survey(recordings())
    ]
    for rank, unit in enumerate(units, 1):
        click.echo(json.dumps(_as_fields(rank, unit)) if as_json else _describe(rank, unit))
    if not as_json:
        click.echo("A score of 1 or more is further from the others than like units are.")
        for sentence in dict.fromkeys(s for unit in units for s in unit.unseen.values()):
            click.echo(f"  {sentence}")
    if report:
        write_page(report, survey_page(units, facts, unread))
        click.echo(f"Wrote {report}", err=True)
    if unread:
        raise BadInputError(f"{len(unread)} file(s) could not be read, and are not ranked")


def _as_fields(rank: int, unit: SurveyedUnit) -> dict[str, object]:
    return {
        "rank": rank,
        "file": unit.name,
        "score": unit.score,
        "reasons": [asdict(reason) | {"words": reason.words} for reason in unit.reasons],
        "remark": unit.remark,
        "cannot_see": unit.unseen,
    }


def _describe(rank: int, unit: SurveyedUnit) -> str:
    score = "-" if unit.score is None else f"{unit.score:.2f}"
    details = filter(None, [*(reason.words for reason in unit.reasons), unit.remark])
    return "\n".join([f"{rank:>3} {score:>6}  {unit.name}", *(f"{'':12}{one}" for one in details)])
