"""Checks that each transformer's sensors are heard, by the condition topic."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.alarms import AssetCondition, is_system_asset
from coilwatch.storage.topic_store import TopicStore
from coilwatch_cli.doctor.results import CheckResult, some

_NEVER = "never"
_TROUBLES = {
    _NEVER: "no live data has come from {}. Check the asset's name at its sender.",
    "overdue": "a sensor has stopped reporting on {}. Check its sender and its link.",
    "faulty": "a sensor gives no valid data on {}. The asset's page names it.",
}
"""By the status of a sensor. One that is `late` is left to the check of clocks."""


def check_sensors(store: TopicStore) -> Iterator[CheckResult]:
    with store.reader() as reader:
        latest = {record.key: record.value for record in reader.read_to_end(topics.CONDITION)}
    statuses = dict(_statuses(filter(None, latest.values())))
    found = [
        CheckResult("warning", "sensors", words.format(some(assets)))
        for status, words in _TROUBLES.items()
        if (assets := sorted(asset for asset, own in statuses.items() if status in own))
    ]
    yield from found or [CheckResult("ok", "sensors", f"all report, for assets: {len(statuses)}")]


def _statuses(records: Iterable[bytes]) -> Iterator[tuple[str, set[str]]]:
    """Yield each transformer that is in service, with the statuses of its sensors."""
    for record in records:
        with suppress(BadInputError):
            one = AssetCondition.from_bytes(record)
            if not (is_system_asset(one.asset) or one.health == "out_of_service"):
                yield one.asset, {sensor.status for sensor in one.sensors} or {_NEVER}
