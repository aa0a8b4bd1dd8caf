"""Records made to order, for what no simulated transformer would do quickly."""

import re
from datetime import UTC, datetime, timedelta
from itertools import count

from coilwatch.schema import topics
from coilwatch.schema.alarms import Alarm, Alert, AssetCondition, Evidence, Heartbeat, Nameplate
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import unix_ns
from coilwatch.schema.records import Record
from coilwatch_console.pages.fleet_choice import FleetChoice
from coilwatch_console.pages.fleet_page import fleet_page
from coilwatch_console.pages.visit import Visit

NOW = datetime(2030, 1, 10, tzinfo=UTC)

_offsets = count()


def condition(asset, *alarms, name="", site="", design="", **fields):
    is_alarm = any(one.active and meaning_of(one.condition).is_alarm for one in alarms)
    empty = {"models": [], "baselines": [], "temperatures_c": {}, "receipts": []}
    unknown = {"heard": None, "load_pu": None, "voltage_pu": None}
    return AssetCondition(
        asset=asset,
        sequence=0,
        time=NOW,
        nameplate=Nameplate(name=name, site=site, design=design),
        alarms=list(alarms),
        **empty | unknown | {"health": "alarm" if is_alarm else "normal"} | fields,
    )


def alarm(label, causes=(), **fields):
    meaning = meaning_of(label)
    evidence = Evidence(summary=f"{meaning.words}.", likely_causes=list(causes))
    usual = {"incident": f"{label}-{next(_offsets)}", "raised": NOW, "evidence": evidence}
    return Alarm(
        condition=label, category=meaning.category, severity=meaning.severity, **usual | fields
    )


def alert(asset, of, event="raised", **fields):
    sequence = next(_offsets)
    own = {"id": str(sequence), "asset": asset, "sequence": sequence, "time": of.raised}
    return Alert(**dict(of) | own | fields, event=event)


def record(topic, document, seconds=0):
    key, time = getattr(document, "asset", "").encode(), NOW + timedelta(seconds=seconds)
    return Record(topic, 0, next(_offsets), unix_ns(time), key, document.to_bytes())


def take(view, topic, *documents, seconds=0):
    now = NOW + timedelta(seconds=seconds)
    view.take_batch([record(topic, document, seconds) for document in documents], now)


def beat(view, partition=0, seconds=0, **lags_s):
    fields = {"partitions": view.partitions, "time": NOW, "assets": 1, "absent_models": []}
    heartbeat = Heartbeat(partition=partition, caught_up=not lags_s, **fields | lags_s)
    take(view, topics.HEARTBEATS, heartbeat, seconds=seconds)


def fleet_at(view, seconds=0, **query):
    return fleet_page(view, Visit(NOW + timedelta(seconds=seconds)), FleetChoice.of(query))


def listed(page):
    return re.findall(r'<tr id="asset-([^"]+)', page)
