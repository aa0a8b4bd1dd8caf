"""Sends the fleet's history and its live rounds, and prints the alerts."""

import asyncio
import time
from collections.abc import Iterable

import click
from tqdm import tqdm

from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, AssetCondition, Event
from coilwatch.schema.conditions import Category
from coilwatch.schema.records import Record
from coilwatch_cli.demo.fleet import HISTORY_HOURS, Transformer
from coilwatch_cli.local.pipeline import LocalPipeline

ROUNDS = 36
ROUND_S = 0.5

_HOUR_NS = 3600 * 10**9


class AlertPrinter:
    """Prints the alerts topic, and keeps each asset's condition for the summary."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._conditions: dict[str, AssetCondition] = {}

    def echo(self, line: str) -> None:
        click.echo(line, err=self._as_json)

    def on_record(self, record: Record) -> None:
        if record.topic == topics.CONDITION:
            condition = AssetCondition.from_bytes(record.value)
            self._conditions[condition.asset] = condition
        elif record.topic == topics.ALERTS and self._as_json:
            click.echo(record.value)
        elif record.topic == topics.ALERTS:
            self._print_alert(Alert.from_bytes(record.value))

    def print_summary(self) -> None:
        self.echo(f"\n{'asset':6} {'name':10} {'health':8} alarms")
        for asset, condition in sorted(self._conditions.items()):
            alarms = ", ".join(alarm.condition for alarm in condition.alarms if alarm.active)
            self.echo(
                f"{asset:6} {condition.nameplate.name:10} {condition.health:8} {alarms or '-'}"
            )

    def _print_alert(self, alert: Alert) -> None:
        start = f"{_clock()}  {alert.asset}  "
        if alert.event not in (Event.RAISED, Event.RECURRED):
            self.echo(
                f"{start}{alert.condition} {alert.event}" + f" by {alert.by}" * bool(alert.by)
            )
            return
        heading = f"{alert.severity.upper()} {alert.condition} {alert.event}"
        colour = "red" if alert.category is Category.TRANSFORMER else None
        self.echo(start + click.style(heading, fg=colour, bold=True))
        evidence = alert.evidence
        lines = [evidence.summary]
        lines += [
            f"{moved.indicator} is {moved.value:.3g} {moved.unit}, against {moved.expected:.3g}"
            for moved in evidence.indicators[:1]
        ]
        lines += [f"Confirm by: {', '.join(evidence.confirm_with)}."] * bool(evidence.confirm_with)
        for line in lines:
            self.echo(f"{'':14}{line}")


async def send_history(pipeline: LocalPipeline, transformers: list[Transformer]) -> None:
    now_ns = time.time_ns()
    for hour in tqdm(
        range(-HISTORY_HOURS, 0), "learning", unit=" hours", leave=False, disable=None
    ):
        await pipeline.push(
            i for t in transformers for i in t.items_of_round(now_ns + hour * _HOUR_NS, hour)
        )


async def play(
    pipeline: LocalPipeline,
    transformers: list[Transformer],
    printer: AlertPrinter,
    rounds: Iterable[int],
    round_s: float,
) -> None:
    for round_ in rounds:
        started = time.monotonic()
        for transformer in transformers:
            if transformer.description and transformer.from_round == round_:
                printer.echo(f"{_clock()}  {transformer.asset}  ({transformer.description})")
        await pipeline.push(
            i for t in transformers for i in t.items_of_round(time.time_ns(), round_)
        )
        await pipeline.tick()
        await asyncio.sleep(round_s - (time.monotonic() - started))


def _clock() -> str:
    return time.strftime("%H:%M:%S")
