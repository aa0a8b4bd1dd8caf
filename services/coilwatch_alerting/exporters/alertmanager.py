"""Keeps Alertmanager's alerts equal to the incidents that need attention.

Nothing is remembered between rounds. Each one sends what should be firing and resolves whatever
else Alertmanager has from this installation, so a restart of either side loses neither.
"""

import asyncio
import json
import ssl
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
import structlog
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Alarm
from coilwatch.serving import metrics
from coilwatch.serving.credentials import read_password
from coilwatch_alerting.processor import Alerting
from coilwatch_alerting.state import Asset

INCIDENT_LABELS = ("alertname", "asset", "site", "incident", "category", "severity")

_EXPIRY = timedelta(days=7)
"""Alertmanager resolves what is not renewed by then, and our outage must not look like a cure."""
_RESEND_S = 30.0
_RETRY_S = 5.0
_POLL_S = 0.5
_TIMEOUT = aiohttp.ClientTimeout(total=10)

Owned = Callable[[], Sequence[Alerting]]
"""Returns the processors of the partitions that this replica owns."""
_Posted = dict[str, Any]

log = structlog.get_logger()


@dataclass(frozen=True)
class AlertmanagerSettings:
    urls: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    """Added to every alert. None is one of INCIDENT_LABELS."""
    tls: ssl.SSLContext | None = None
    token_file: Path | None = None
    """It is read for each round, since Kubernetes renews a service account's token."""


class _HeldAlert(BaseModel):
    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: AwareDatetime = Field(alias="startsAt")
    updated_at: AwareDatetime = Field(alias="updatedAt")


_HELD_ALERTS = TypeAdapter(list[_HeldAlert])


def installation_labels(cluster: Cluster) -> dict[str, str]:
    """Return labels that no other installation has: two may well use the same prefix."""
    from coilwatch.broker.admin import open_admin  # A box is spared the Kafka clients' 10 MB.

    with open_admin(cluster) as admin:
        cluster_id = admin.describe_cluster().get("cluster_id")
    return {"deployment": cluster.prefix, "kafka_cluster": cluster_id or cluster.brokers}


class AlertmanagerExporter:
    """Sends to one Alertmanager. Each member of a cluster has an exporter of its own."""

    def __init__(
        self,
        url: str,
        settings: AlertmanagerSettings,
        installation: Mapping[str, str],
        owned: Owned,
    ) -> None:
        self._endpoint = f"{url.rstrip('/')}/api/v2/alerts"
        self._settings, self._owned = settings, owned
        self._labels = {**installation, **settings.labels}

    async def run(self) -> None:
        """Send a round after each event, and renew the alerts in between."""
        sent_events, next_round, was_failing = None, 0.0, False
        clock = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(_POLL_S)
            events = [(processor.assignment, processor.events) for processor in self._owned()]
            if events != sent_events or clock() >= next_round:
                is_failing = not await self.send_round(datetime.now(UTC))
                sent_events, next_round = events, clock() + (_RETRY_S if is_failing else _RESEND_S)
                metrics.ALERTMANAGERS_FAILING.inc(is_failing - was_failing)
                was_failing = is_failing

    async def send_round(self, now: datetime) -> bool:
        """Return whether Alertmanager took it."""
        ours = {
            "filter": f"deployment={json.dumps(self._labels['deployment'], ensure_ascii=False)}"
        }
        try:
            held = _HELD_ALERTS.validate_json(await self._request("GET", params=ours))
            if alerts := self._to_post(held, now):
                await self._request("POST", json=alerts)
        except (aiohttp.ClientError, TimeoutError, ValidationError, BadInputError) as error:
            # The text of the client's errors would show a password that the URL holds.
            reason = str(error) if isinstance(error, BadInputError) else type(error).__name__
            log.warning("Alertmanager failed", reason=reason)
            return False
        return True

    async def _request(self, method: str, **content: Any) -> bytes:
        token_file, tls = self._settings.token_file, self._settings.tls
        headers = {"Authorization": f"Bearer {read_token(token_file)}"} if token_file else {}
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT, headers=headers) as session,
            # A redirect would turn a POST into a GET, which succeeds.
            session.request(
                method, self._endpoint, ssl=tls or True, allow_redirects=False, **content
            ) as response,
        ):
            if response.status != HTTPStatus.OK:
                raise BadInputError(f"it answered a {method} with HTTP status {response.status}")
            return await response.read()

    def _to_post(self, held: Sequence[_HeldAlert], now: datetime) -> list[_Posted]:
        owned = self._owned()
        assets = (asset for processor in owned for asset in processor.store.assets.values())
        incidents = [(a, alarm) for a in assets for alarm in a.state.incidents.alarms.values()]
        firing = [self._firing(asset, alarm, now) for asset, alarm in incidents if alarm.pages]
        wanted = {frozenset(alert["labels"].items()) for alert in firing}
        open_ids = {alarm.incident for _, alarm in incidents}

        def is_ours(labels: Mapping[str, str]) -> bool:
            if "kafka_cluster" not in labels:  # From before an upgrade, or not from Coilwatch.
                return labels.get("incident") in open_ids
            return labels["kafka_cluster"] == self._labels["kafka_cluster"] and any(
                "asset" in labels and processor.assignment.holds(labels["asset"])
                for processor in owned
            )

        over = (one for one in held if frozenset(one.labels.items()) not in wanted)
        return firing + [_resolved(one) for one in over if is_ours(one.labels)]

    def _firing(self, asset: Asset, alarm: Alarm, now: datetime) -> _Posted:
        site = asset.policy.nameplate.site
        values = alarm.condition, asset.name, site, alarm.incident, alarm.category, alarm.severity
        labels = self._labels | dict(zip(INCIDENT_LABELS, map(str, values), strict=True))
        return {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {
                "summary": alarm.evidence.summary,
                "confirm_with": ", ".join(alarm.evidence.confirm_with),
                "state": alarm.state.value,
            },
            "startsAt": min(alarm.raised, now).isoformat(),
            "endsAt": (now + _EXPIRY).isoformat(),
        }


def read_token(path: Path) -> str:
    token = read_password(path).strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInputError(f"{path} should hold only a token, on one line")
    return token


def _resolved(alert: _HeldAlert) -> _Posted:
    """Alertmanager ignores an end that is ahead of its own clock. `updatedAt` never is."""
    return {
        "labels": alert.labels,
        "annotations": alert.annotations,
        "startsAt": min(alert.starts_at, alert.updated_at).isoformat(),
        "endsAt": alert.updated_at.isoformat(),
    }


async def make_exporters(
    settings: AlertmanagerSettings, cluster: Cluster, owned: Owned
) -> list[AlertmanagerExporter]:
    installation = await asyncio.to_thread(installation_labels, cluster) if settings.urls else {}
    return [AlertmanagerExporter(url, settings, installation, owned) for url in settings.urls]
