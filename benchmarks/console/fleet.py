"""A large fleet's records, copied from those of one simulated transformer with a short."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, AssetCondition
from coilwatch.schema.conditions import SENSOR_SILENT, Category, Severity
from coilwatch.schema.records import Output, Record
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch_cli.demo.fleet import HISTORY_HOURS, fleet_of, make_transformers
from coilwatch_cli.local.pipeline import LocalPipeline

_ROUNDS = 20
_SITES = 200


@dataclass(frozen=True)
class Original:
    asset: str
    condition: AssetCondition
    snapshot: Snapshot
    trend: Trend
    alert: Alert
    records: list[Record]

    def condition_of(self, number: int) -> Output:
        """It has the short's incidents, and a monitoring alarm."""
        own, asset = self.condition, name_of(number)
        silent = {"condition": SENSOR_SILENT, "category": Category.MONITORING}
        alarms = [*own.alarms, own.alarms[0].model_copy(update=silent | {"severity": Severity.LOW})]
        earlier = timedelta(seconds=number * 7919 % 86_400)
        update = {
            "asset": asset,
            "nameplate": own.nameplate.model_copy(update={"site": f"Site {number % _SITES}"}),
            "alarms": [
                one.model_copy(update={"incident": f"{number}-{n}", "raised": one.raised - earlier})
                for n, one in enumerate(alarms)
            ],
        }
        return Output(topics.CONDITION, asset.encode(), own.model_copy(update=update).to_bytes())

    def snapshot_of(self, number: int) -> Output:
        copy = self.snapshot.model_copy(update={"asset": name_of(number)})
        return Output(topics.SNAPSHOTS, copy.asset.encode(), copy.to_bytes())

    def trend_of(self, asset: str, hours_ago: int) -> Output:
        hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        update = {"asset": asset, "hour": hour - timedelta(hours=hours_ago)}
        return Output(
            topics.TRENDS, asset.encode(), self.trend.model_copy(update=update).to_bytes()
        )

    def past_incidents_of(self, number: int, count: int) -> Iterator[Output]:
        asset = name_of(number)
        for n in range(count):
            then = self.alert.time - timedelta(days=1 + 398 * n / count, seconds=number)
            update = {"asset": asset, "id": f"{n}", "incident": f"old-{n}", "closed": True}
            copy = self.alert.model_copy(update=update | {"raised": then, "time": then})
            yield Output(topics.ALERTS, asset.encode(), copy.to_bytes())


def name_of(number: int) -> str:
    return f"TX-{number}"


async def simulate() -> Original:
    (shorted,) = (one for one in make_transformers() if one.fault == "short_middle")
    records: list[Record] = []
    classifiers = map(Classifier, find_bundles(None).values())
    pipeline = LocalPipeline(classifiers, fleet_of([shorted]), records.append)
    now_ns = time.time_ns()
    for round_ in range(-HISTORY_HOURS, _ROUNDS):
        ago_s = -round_ * 3600 if round_ < 0 else _ROUNDS - round_
        await pipeline.push(shorted.items_of_round(now_ns - ago_s * 10**9, round_))
    await pipeline.tick()

    def last(topic: topics.Topic) -> bytes:
        return next(one.value for one in reversed(records) if one.topic == topic)

    return Original(
        shorted.asset,
        pipeline.conditions()[shorted.asset],
        Snapshot.from_bytes(last(topics.SNAPSHOTS)),
        Trend.from_bytes(last(topics.TRENDS)),
        Alert.from_bytes(last(topics.ALERTS)),
        records,
    )
