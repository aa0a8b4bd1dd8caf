"""Keeps Alertmanager's alerts equal to the incidents that need attention.

Nothing is remembered between rounds. Each one sends what should be firing and resolves whatever
else Alertmanager has for our assets, so a restart of either side loses neither.
"""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
import structlog

from coilwatch.schema.alarms import Alarm, State
from coilwatch.serving import metrics
from coilwatch_alerting.processor import Alerting
from coilwatch_alerting.state import Asset

EXPIRY = timedelta(days=7)
"""Alertmanager resolves what is not renewed by then, and our outage must not look like a cure."""
_RESEND_S = 30.0
_LOOK_S = 0.5
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_FIRING = (State.UNACKNOWLEDGED, State.ACKNOWLEDGED)

Posted = dict[str, Any]

log = structlog.get_logger()


async def keep_in_step(url: str, deployment: str, owned: Callable[[], Sequence[Alerting]]) -> None:
    endpoint = f"{url.rstrip('/')}/api/v2/alerts"
    sent_events, next_round, was_failing = None, 0.0, False
    clock = asyncio.get_running_loop().time
    async with aiohttp.ClientSession(timeout=_TIMEOUT, raise_for_status=True) as session:
        while True:
            await asyncio.sleep(_LOOK_S)
            events = [(p.place, p.events) for p in owned()]
            if events == sent_events and clock() < next_round:
                continue
            sent_events, next_round = events, clock() + _RESEND_S
            failing = False
            try:
                wanted = {"filter": f"deployment={json.dumps(deployment)}"}
                async with session.get(endpoint, params=wanted) as response:
                    held = await response.json()
                if alerts := _to_post(held, owned(), deployment, datetime.now(UTC)):
                    (await session.post(endpoint, json=alerts)).release()
            except (aiohttp.ClientError, TimeoutError) as error:
                # The error's own text would show a password that the URL holds.
                status = getattr(error, "status", None)
                log.warning("Alertmanager failed", reason=type(error).__name__, status=status)
                failing = True
            metrics.ALERTMANAGERS_FAILING.inc(failing - was_failing)
            was_failing = failing


def _to_post(
    held: list[Posted], owned: Sequence[Alerting], deployment: str, now: datetime
) -> list[Posted]:
    assets = (asset for processor in owned for asset in processor.store.assets.values())
    firing = [_posted(a, alarm, deployment, now) for a in assets for alarm in _firing(a)]
    wanted = {frozenset(alert["labels"].items()) for alert in firing}
    over = [
        {key: alert[key] for key in ("labels", "annotations", "startsAt")}
        | {"endsAt": now.isoformat()}
        for alert in held
        if "incident" in alert["labels"]
        and frozenset(alert["labels"].items()) not in wanted
        and any(processor.place.holds(alert["labels"].get("asset", "")) for processor in owned)
    ]
    return firing + over


def _firing(asset: Asset) -> Iterator[Alarm]:
    return (alarm for alarm in asset.state.incidents.alarms.values() if alarm.state in _FIRING)


def _posted(asset: Asset, alarm: Alarm, deployment: str, now: datetime) -> Posted:
    labels = {
        "alertname": alarm.condition,
        "deployment": deployment,
        "asset": asset.name,
        "site": asset.policy.nameplate.site,
        "incident": alarm.incident,
        "category": alarm.category.value,
        "severity": alarm.severity.value,
    }
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {
            "summary": alarm.evidence.summary,
            "confirm_with": ", ".join(alarm.evidence.confirm_with),
            "state": alarm.state.value,
        },
        "startsAt": min(alarm.raised, now).isoformat(),
        "endsAt": (now + EXPIRY).isoformat(),
    }
