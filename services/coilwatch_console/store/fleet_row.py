"""What the fleet's page needs of one asset, worked out once for each condition record.

A page passes over every row several times, so what it compares is held flat, as plain values.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from coilwatch.broker.partitioning import partition_of
from coilwatch.schema.alarms import Alarm, AssetCondition, is_system_asset
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import Category, Severity
from coilwatch.schema.faults import Fault, group_faults, is_live, is_unacknowledged, urgency
from coilwatch_console.store.heartbeats import PipelineHealth

_USUAL_RISE_K = 5
"""Of a cold winding in ten minutes, whose hot spot is no hotter than its probe."""
_NOT_DECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-")
)


class RankedFault(NamedTuple):
    rank: float
    """The lower, the more urgent."""
    is_seen: bool
    """It has been acknowledged."""
    asset: str
    fault: Fault


class MonitoringAlarm(NamedTuple):
    cause: str
    is_unacknowledged: bool
    is_live: bool
    raised_s: float
    site: str
    name_order: str
    asset: str
    alarm: Alarm


@dataclass(frozen=True, slots=True)
class FleetRow:
    condition: AssetCondition
    asset: str
    site: str
    is_transformer: bool
    """Otherwise it carries the alarms about Coilwatch itself."""
    faults: list[Fault]
    """Of the transformer, advisories too. The most urgent comes first."""
    pressing: tuple[RankedFault, ...]
    """The faults that ask for action. No advisory does."""
    unacknowledged: tuple[Severity, ...]
    """Of each pressing fault that no one has seen."""
    rank: float | None
    """Of its first fault."""
    others: tuple[MonitoringAlarm, ...]
    """Monitoring and test alarms, which say nothing against the transformer."""
    score: float | None
    """Its worst baseline's, if any could judge lately."""
    hottest_c: float | None
    load_pu: float | None
    watch_list: bool
    has_shelved: bool
    health: str
    """The condition's, or `shelved` if every alarm that is present has been put aside."""
    partition: int
    name_order: str
    searched: str

    @property
    def alarms(self) -> list[Alarm]:
        """The transformer's incidents, the most urgent first."""
        return sorted((alarm for fault in self.faults for alarm in fault.alarms), key=urgency)

    @property
    def commissioning(self) -> BaselineStatus | None:
        learning = (status for status in self.condition.baselines if status.progress < 1)
        return min(learning, key=lambda status: status.progress, default=None)

    @property
    def is_thermal_outdated(self) -> bool:
        """A probe of the thermal model's last sample has no value now, or they have run away."""
        sampled = self.condition.thermal.windings if self.condition.thermal else ()
        is_gone = any(one.place not in self.condition.temperatures_c for one in sampled)
        return is_gone or is_past_hot_spot(self.condition)

    def is_watched(self, pipeline: PipelineHealth) -> bool:
        return self.partition not in pipeline.impaired

    def status(self, pipeline: PipelineHealth) -> str:
        """Return its health, but never `normal` on the word of a dead or lagging pipeline."""
        is_doubtful = self.partition in pipeline.impaired and self.health in ("normal", "unknown")
        return "not_watched" if is_doubtful else self.health


def fleet_row(condition: AssetCondition, partitions: int) -> FleetRow:
    asset, plate = condition.asset, condition.nameplate
    own = [alarm for alarm in condition.alarms if alarm.category is Category.TRANSFORMER]
    faults = group_faults(own)
    site, name_order = intern(plate.site), natural_order(asset)
    pressing = [fault for fault in faults if fault.asks_for_action and not fault.lead.is_advisory]
    others = (
        MonitoringAlarm(
            intern(one.condition),
            is_unacknowledged(one),
            is_live(one),
            one.raised.timestamp(),
            site,
            name_order,
            asset,
            one,
        )
        for one in condition.alarms
        if one.category is not Category.TRANSFORMER
    )
    is_live_alarm = any(is_live(alarm) and not alarm.is_advisory for alarm in own)
    judged = (one.score for one in condition.baselines if one.score > 0 and not one.stale)
    return FleetRow(
        condition=condition,
        asset=asset,
        site=site,
        is_transformer=not is_system_asset(asset),
        faults=faults,
        pressing=tuple(RankedFault(_rank(f), not f.is_unacknowledged, asset, f) for f in pressing),
        unacknowledged=tuple(one.lead.severity for one in pressing if one.is_unacknowledged),
        rank=_rank(faults[0]) if faults else None,
        others=tuple(others),
        score=max(judged, default=None),
        hottest_c=max(condition.temperatures_c.values(), default=None),
        load_pu=condition.load_pu,
        watch_list=condition.watch_list,
        has_shelved=any(alarm.shelved_until for alarm in condition.alarms),
        health="shelved"
        if condition.health == "alarm" and not is_live_alarm
        else intern(condition.health),
        partition=_partition_of(asset, partitions),
        name_order=name_order,
        searched=folded("\n".join([asset, plate.name, plate.site, plate.design])),
    )


def is_past_hot_spot(condition: AssetCondition) -> bool:
    """Tell whether a probe has passed the estimated hot spot, which is up to ten minutes old."""
    hot_spot_c = condition.thermal.hot_spot_c if condition.thermal else None
    return hot_spot_c is not None and any(
        degrees > hot_spot_c + _USUAL_RISE_K for degrees in condition.temperatures_c.values()
    )


def folded(text: str) -> str:
    """Return text without case or accents, as a search compares it."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.casefold()).translate(_NOT_DECOMPOSED)
    return "".join(part for part in parts if not unicodedata.combining(part))


@lru_cache(maxsize=65_536)
def natural_order(name: str) -> str:
    """Return a key by which TX-11 sorts before TX-109."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded(name)) + "\0" + name


def _rank(fault: Fault) -> float:
    """Pack its urgency into one number, which sorts many times faster than a tuple."""
    later, severity, _, state, raised_s = urgency(fault.lead)
    digits = later, severity, not fault.is_unacknowledged, state
    return sum(digit * 10 ** (13 - place) for place, digit in enumerate(digits)) + raised_s


_partition_of = lru_cache(maxsize=65_536)(partition_of)
