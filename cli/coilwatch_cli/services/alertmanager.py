"""The options with which `serve alerting` sends incidents to Alertmanager."""

import re
from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from coilwatch.errors import BadInputError
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import Handler, credential_setting, setting

_URL = re.compile(r"https?://(?P<login>[^/]*@)?[^/\s]+\S*")
_LABEL = re.compile(r"(?!__)([A-Za-z_]\w*)=(.+)", re.ASCII)


def alertmanager_options(handler: Handler) -> Handler:
    """Add the Alertmanager options, and pass them on as one `alertmanager`."""

    @setting(
        "--alertmanager",
        multiple=True,
        metavar="URL",
        help="Also send incidents here. Repeat it for each member of a cluster.",
    )
    @setting(
        "--alertmanager-label",
        multiple=True,
        metavar="NAME=VALUE",
        help="Add this label to each alert, such as namespace=plant. May repeat.",
    )
    @credential_setting("--alertmanager-ca", "The CA to trust, as PEM, and not the system's.")
    @setting(
        "--alertmanager-token-file",
        type=click.Path(path_type=Path, dir_okay=False),
        help="Holds a bearer token.",
    )
    @wraps(handler)
    def with_alertmanager(
        alertmanager: Sequence[str],
        alertmanager_label: Sequence[str],
        alertmanager_ca: Path | None,
        alertmanager_token_file: Path | None,
        **others: Any,
    ) -> None:
        from coilwatch_alerting.exporters.alertmanager import AlertmanagerSettings, read_token

        for url in map(_URL.fullmatch, alertmanager):
            if not url:
                raise BadInputError("--alertmanager takes a URL, such as http://127.0.0.1:9093")
            if url["login"] and alertmanager_token_file:
                raise BadInputError(
                    "--alertmanager has a user in its URL, and --alertmanager-token-file gives a "
                    "token. Keep one of them."
                )
        if alertmanager_token_file:
            read_token(alertmanager_token_file)
        tls = Tls("--alertmanager", alertmanager_ca).context() if alertmanager_ca else None
        labels = dict(map(_parse_label, alertmanager_label))
        settings = AlertmanagerSettings(alertmanager, labels, tls, alertmanager_token_file)
        handler(alertmanager=settings, **others)

    return with_alertmanager


def _parse_label(text: str) -> tuple[str, str]:
    from coilwatch_alerting.exporters.alertmanager import INCIDENT_LABELS

    if not (label := _LABEL.fullmatch(text)):
        raise BadInputError(
            f"--alertmanager-label {text!r} is not NAME=VALUE, with a name of letters, digits and _"
        )
    if label[1] in INCIDENT_LABELS:
        raise BadInputError(
            f"--alertmanager-label cannot set {label[1]}, which Coilwatch sets. Use another name."
        )
    return label[1], label[2]
