"""`coilwatch cut`: windows as a request to an inference service."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@read_options
@click.option("--windows", type=click.IntRange(1, 256), default=1, show_default=True)
def command(file: Path, options: "ReadOptions", windows: int) -> None:
    """Print a recording's first windows as a JSON request to an inference service."""
    from itertools import islice

    from google.protobuf.json_format import MessageToJson

    from coilwatch.files import open_recording
    from coilwatch.generated.coilwatch_pb2 import PredictRequest
    from coilwatch.schema.protobuf import write_window

    first = islice(open_recording(file, options).windows(), windows)
    click.echo(MessageToJson(PredictRequest(windows=map(write_window, first))))
