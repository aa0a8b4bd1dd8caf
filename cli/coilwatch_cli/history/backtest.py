"""An asset's history through the live decisions, and the incidents that come of it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, AssetCondition, Event
from coilwatch.schema.conditions import Category
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Trend
from coilwatch_alerting.rules.policy import Fleet, Policy
from coilwatch_cli.history.inputs import AssetHistory
from coilwatch_cli.local.playback import Playback

if TYPE_CHECKING:
    from coilwatch.models.classifier import Classifier


@dataclass
class Episode:
    """One condition, from when it was raised or recurred until it cleared."""

    raised: Alert
    cleared: datetime | None = None

    @property
    def tier(self) -> str:
        if self.raised.category is not Category.TRANSFORMER:
            return "monitoring"
        return "advisory" if self.raised.is_advisory else "alarm"


@dataclass
class Backtest:
    history: AssetHistory
    condition: AssetCondition
    """At the end."""
    alerts: list[Alert]
    trends: list[Trend]

    def episodes(self, tier: str) -> list[Episode]:
        episodes, active = [], {}
        for alert in self.alerts:
            if alert.event in (Event.RAISED, Event.RECURRED):
                active[alert.incident] = Episode(alert)
                episodes.append(active[alert.incident])
            elif not alert.active and alert.incident in active:
                active.pop(alert.incident).cleared = alert.time
        return [episode for episode in episodes if episode.tier == tier]


def run_backtest(
    history: AssetHistory, policy: Policy, models: Path | None, trends: bool
) -> Backtest:
    inputs = history.inputs
    fleet = Fleet(replace(policy, nameplate=inputs.rate(policy.nameplate), keeps_trends=trends))
    alerts, hours = [], []

    def publish(record: Record) -> None:
        if record.topic is topics.ALERTS:
            alerts.append(Alert.from_bytes(record.value))
        elif record.topic is topics.TRENDS:
            hours.append(Trend.from_bytes(record.value))

    async def play() -> dict[str, AssetCondition]:
        playback = Playback(_classifiers(models) if history.recordings else (), fleet, publish)
        if refusals := await playback.feed(history.items(backfill=False)):
            raise BadInputError(f"a recording was refused: {refusals[0]}")
        return await playback.finish()

    if (condition := asyncio.run(play()).get(inputs.asset)) is None:
        raise BadInputError("the files hold no value that is possible. Check --reading and units.")
    return Backtest(history, condition, alerts, hours)


def _classifiers(models: Path | None) -> Iterable["Classifier"]:
    from coilwatch.models.bundle import find_bundles
    from coilwatch.models.classifier import Classifier  # loads ONNX Runtime, which logs do without

    return map(Classifier, find_bundles(models).values())
