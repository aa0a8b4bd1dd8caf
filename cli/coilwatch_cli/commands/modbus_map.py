from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import setting
from coilwatch_cli.services.outputs import modbus_map_setting

_FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command("modbus-map")
@setting("--data", type=_FOLDER, metavar="DIR", help="The folder of `coilwatch run`.")
@setting("--history", type=_FOLDER, metavar="DIR", help="Or that of `coilwatch serve console`.")
@modbus_map_setting
def command(data: Path | None, history: Path | None, modbus_map: Path | None) -> None:
    """Print the Modbus server's register map, as CSV."""
    from coilwatch_console.scada.register_map import STORED_AS, read_map, stored_map

    folder = data / "console" if data else history
    if modbus_map:
        mapped = read_map(modbus_map)
    elif folder and (folder / STORED_AS).exists():
        mapped = stored_map(folder)
    else:
        raise BadInputError(
            "no register map was found. Pass --data or --history, with the folder of a box or a "
            "console that has run with --modbus-listen and has heard of an asset."
        )
    # Without the mark, a spreadsheet reads °C in a code page of its own.
    click.echo(mapped.to_csv().encode("utf-8-sig"), nl=False)
