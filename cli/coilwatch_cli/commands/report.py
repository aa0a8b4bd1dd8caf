"""`coilwatch report`: the fleet over a period, ranked for a budget."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import AnyStore, store_options

_DATE = click.DateTime(["%Y-%m-%d"])
_FILE = click.Path(path_type=Path, dir_okay=False)
_YEAR = timedelta(days=365)
_LONGEST = 20 * _YEAR


@click.command("report")
@click.option("--out", type=_FILE, metavar="FILE.html", help="The page, which prints.")
@click.option("--csv", "table", type=_FILE, metavar="FILE.csv", help="A row for each unit.")
@click.option("--from", "first", type=_DATE, help="The first day, in UTC. Default: a year back.")
@click.option("--to", "last", type=_DATE, help="The last day. Default: up to now.")
@click.option("--site", default="", help="Only the assets of this site of the fleet file.")
@store_options
def command(
    store: AnyStore,
    out: Path | None,
    table: Path | None,
    first: datetime | None,
    last: datetime | None,
    site: str,
) -> None:
    """Rank the units by condition, ageing and criticality, with a period's alarms and findings."""
    from coilwatch.files.outputs import check_output, is_report, starts_with, write_output
    from coilwatch_cli.admin.unprocessed import warn_of_unprocessed
    from coilwatch_console.fleet_report import formats
    from coilwatch_console.fleet_report.period import TOPICS, FleetPeriod, Period
    from coilwatch_console.fleet_report.priority import rank_units
    from coilwatch_console.store.topic_scan import scan_topics

    if out == table:
        raise BadInputError("give --out FILE.html, --csv FILE.csv, or both with different names")
    for path, is_own in ((out, is_report), (table, starts_with(formats.CSV_START))):
        if path:
            check_output(path, is_own)
    now = datetime.now(UTC)
    fleet = FleetPeriod(Period(*_bounds(first, last, now)))
    warn_of_unprocessed(store)
    scan_topics(store, TOPICS, fleet.take)
    units = [
        unit
        for unit in rank_units(fleet)
        if site.casefold() in ("", unit.condition.nameplate.site.casefold())
    ]
    if not units:
        where = f" at the site {site!r}" if site else ""
        raise BadInputError(
            f"no asset is on record{where}. After a restore, start the box or alerting first."
        )
    if out:
        write_output(out, formats.as_page(units, fleet.period, site, now).encode())
    if table:
        write_output(table, formats.as_csv(units).encode("utf-8-sig"))
    click.echo(f"Wrote {' and '.join(map(str, filter(None, (out, table))))}: {len(units)} unit(s)")


def _bounds(
    first: datetime | None, last: datetime | None, now: datetime
) -> tuple[datetime, datetime, datetime | None]:
    # An hour's trend is written once the hour is over, and up to an hour after that.
    end = now.replace(minute=0, second=0, microsecond=0) - timedelta(hours=1)
    until: datetime | None = now
    if last and last.date() < end.date():
        end, until = last.replace(tzinfo=UTC) + timedelta(days=1), None
    if end.year <= 1970:
        raise BadInputError("--to must be after 1970")
    start = first.replace(tzinfo=UTC) if first else end - _YEAR
    if not timedelta(0) < end - start <= _LONGEST:
        raise BadInputError("--from must be in the past, and up to 20 years before --to")
    return start, end, until
