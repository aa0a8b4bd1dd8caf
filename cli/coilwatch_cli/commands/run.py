"""`coilwatch run`: the whole system in one process."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.broker.cluster import DEFAULT_PREFIX
from coilwatch.errors import BadInputError
from coilwatch_cli.box.settings_file import apply_settings
from coilwatch_cli.connections import metrics_setting, run_service, setting, with_variables
from coilwatch_cli.options import model_option
from coilwatch_cli.services.alerting import fleet_options
from coilwatch_cli.services.alertmanager import alertmanager_options
from coilwatch_cli.services.console import console_options
from coilwatch_cli.services.gateway import MakeGatewaySettings, input_options
from coilwatch_cli.services.windowing import lateness_setting

if TYPE_CHECKING:
    from coilwatch.serving.address import Address
    from coilwatch_alerting.exporters.alertmanager import AlertmanagerSettings
    from coilwatch_alerting.rules.policy import Fleet
    from coilwatch_console.web.settings import ConsoleSettings


@with_variables
@click.command("run")
@setting(
    "--settings",
    type=click.Path(path_type=Path, dir_okay=False),
    is_eager=True,
    expose_value=False,
    callback=apply_settings,
    help='A TOML file that sets any of these flags, as in data = "/var/lib/coilwatch".',
)
@setting(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    required=True,
    metavar="DIR",
    help="Holds all that it stores. Use a local disk.",
)
@setting(
    "--disk-mb",
    type=click.IntRange(100),
    show_default="20000, or half of a smaller disk",
    help="The most that the folder holds.",
)
@input_options
@lateness_setting
@model_option
@setting("--no-models", is_flag=True, help="Judge by the baselines and the temperatures alone.")
@fleet_options
@alertmanager_options
@console_options(prefix="console-")
@metrics_setting(19460)
def command(
    data: Path,
    disk_mb: int | None,
    gateway_settings: MakeGatewaySettings,
    lateness_s: float,
    model: Path | None,
    no_models: bool,
    fleet: Fleet,
    alertmanager: AlertmanagerSettings,
    console: ConsoleSettings,
    metrics: Address,
) -> None:
    """Watch transformers with one process and no broker. It prints `ready` once it listens.

    It has the gateway's inputs, windowing, the models, alerting, the console and the metrics.
    """
    from coilwatch.models.bundle import find_bundles
    from coilwatch.storage import folder_lock
    from coilwatch.storage.sqlite_topics import SqliteTopics
    from coilwatch_cli.box.app import BoxSettings, serve
    from coilwatch_cli.box.disk_budget import CONSOLE_FOLDER, SPOOL_FOLDER, DiskBudget
    from coilwatch_console.app import serve as serve_console
    from coilwatch_inference.served_model import ServedModel
    from coilwatch_windowing.aligner import BufferLimits

    if model and no_models:
        raise BadInputError("--model names models, and --no-models leaves all out. Keep one.")
    bundles = {} if no_models else find_bundles(model)
    with folder_lock.held(data):
        disk = DiskBudget.of(data, disk_mb)
        settings = BoxSettings(
            disk,
            gateway_settings(DEFAULT_PREFIX, data / SPOOL_FOLDER, disk.spool_bytes),
            BufferLimits(lateness_s),
            [ServedModel(name, folder) for name, folder in bundles.items()],
            fleet,
            alertmanager,
            partial(
                serve_console, SqliteTopics(data), replace(console, folder=data / CONSOLE_FOLDER)
            ),
        )
        run_service("box", partial(serve, settings), metrics)
