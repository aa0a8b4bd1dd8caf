from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import setting
from coilwatch_cli.services.outputs import modbus_map_setting


@click.command("modbus-map")
@setting(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder of `coilwatch run` or of `coilwatch serve console`.",
)
@modbus_map_setting
def command(data: Path | None, modbus_map: Path | None) -> None:
    """Print the Modbus server's register map, as CSV."""
    from coilwatch_console.scada.register_map import STORED_AS, read_map, stored_map

    if modbus_map:
        mapped = read_map(modbus_map)
    elif data and (data / STORED_AS).exists():
        mapped = stored_map(data)
    else:
        raise BadInputError(
            "no register map was found. Pass --data, with the folder of a console or a box that "
            "has run with --modbus-listen and has heard of an asset."
        )
    # Without the mark, a spreadsheet reads °C in a code page of its own.
    click.echo(mapped.to_csv().encode("utf-8-sig"), nl=False)
