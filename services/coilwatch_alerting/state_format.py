"""An asset's state as the state topic holds it: JSON, read by name and migrated by version."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import unix_ns, utc
from coilwatch.schema.trends import Trend
from coilwatch.schema.verdicts import is_fault
from coilwatch_alerting.rules.open_trend import OpenTrend
from coilwatch_alerting.rules.readings import LOAD, VOLTAGE, probe_name
from coilwatch_alerting.rules.voting import Ballot
from coilwatch_alerting.state import BALLOTS, Asset, AssetState

_Json = dict[str, Any]

_STATE = TypeAdapter(AssetState)
_VERSION = AssetState().version
_COMMANDS_KEPT_BY_VERSION_1 = 256


def write_state(state: AssetState) -> bytes:
    return _STATE.dump_json(state)


def read_state(asset: Asset, value: bytes) -> str | None:
    """Give an asset its stored state. Each field that can be read is kept; return what was not."""
    # Three times as quick as the way below, and the assets then share their indicators' names.
    if value.startswith(b'{"version":%d,' % _VERSION):
        with suppress(ValidationError):
            asset.state = _STATE.validate_json(value)
            return None
    try:
        stored = json.loads(value)
        while migrate := _MIGRATIONS.get(stored["version"]):
            stored = migrate(stored, asset)
            asset.pending.changed = True
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return f"all of it ({type(error).__name__}: {error})"
    try:
        if stored["version"] == _VERSION:
            asset.state = _STATE.validate_python(stored)
            return None
    except ValidationError:
        pass
    lost = [] if stored["version"] == _VERSION else [f"version {stored['version']}"]
    for name in sorted(stored.keys() - {"version"}):
        try:
            setattr(asset.state, name, getattr(_STATE.validate_python({name: stored[name]}), name))
        except ValidationError:
            lost.append(name)
    return ", ".join(lost)


def _from_version_1(old: _Json, asset: Asset) -> _Json:
    """Version 1 kept one time for all verdicts, and one cadence for all probes."""
    for hashed in old["obeyed"]:
        asset.add_command_id(hashed)
    for key, ballot in old["ballots"]["open"].items():
        asset.parts.of(BALLOTS)[key] = Ballot(**ballot, heard_ns=old["judged_ns"])
    series = old["readings"]["series"]
    new = {f.name: old[f.name] for f in fields(AssetState) if f.name in old} | {
        "version": 2,
        "debouncer": _debouncer(old),
        "sensors": _sensors(old),
        "layouts": _layouts(old),
        "readings": {"series": {name: series[name] for name in (LOAD, VOLTAGE) if name in series}},
        "next_index": old["ballots"]["next_index"],
        "overloaded_since_ns": old["readings"]["overloaded_since_ns"],
    }
    for status in old["baselines"].values():
        status["time"] = _judged_at(old, status["sensors"])
    if trend := old["trend"]:
        new["trends"] = {"live": OpenTrend.of(Trend.model_validate(trend))}
    if len(old["obeyed"]) == _COMMANDS_KEPT_BY_VERSION_1:
        new["commands_known_from_ns"] = unix_ns(datetime.fromisoformat(old["receipts"][0]["time"]))
    return new


def _debouncer(old: _Json) -> _Json:
    panel = old["panel"]
    for detections in panel["witnesses"].values():
        for detection in detections.values():
            detection["judged_ns"] = detection.pop("judged_at_ns")
    votes = {
        key: [(0, *vote) for vote in recent]
        for key, recent in panel["votes"].items()
        if any(is_fault(label) for label, _ in recent)
    }
    last_labels = {key: panel["votes"][key][-1][0] for key in votes}
    return {
        "votes": votes,
        "detections": panel["witnesses"],
        "cleared_ns": panel["settled_ns"],
        "doubts": {
            key: (old["judged_ns"], [])
            for key, label in last_labels.items()
            if is_fault(label) and meaning_of(label).is_alarm
        },
    }


def _sensors(old: _Json) -> _Json:
    readings, sensors = old["readings"], {}
    cadences = dict(old["cadences"])
    if old["out_of_service"]:
        # Version 1 dropped an asset's cadences when it left service.
        for name, series in readings["series"].items():
            cadences.setdefault(name, dict.fromkeys(("first_ns", "heard_ns"), max(series)[0]))
    for name, cadence in cadences.items():
        taken_ns, value = max(readings["series"].get(name, [(cadence["heard_ns"], None)]))
        values = {name: value}
        if name == "temperature":
            values = {probe_name(place): c for place, c in readings["temperatures_c"].items()}
        for sensor, value in values.items():
            clock = {"newest_ns": min(taken_ns, cadence["heard_ns"])}
            sensors[sensor] = {
                "cadence": cadence,
                "clock": clock,
                "taken_ns": clock["newest_ns"],
                "value": value,
            }
    return sensors


def _layouts(old: _Json) -> _Json:
    layouts = {
        layout: {"sensors": status["sensors"], "opinions": {}, "arc_streaks": {}}
        for layout, status in old["baselines"].items()
    }
    for name in ("opinions", "arc_streaks"):
        for key, value in old[name].items():
            model, _, layout = key.rpartition(" ")
            if layout in layouts:
                layouts[layout][name][model] = value
    for layout in layouts.values():
        for opinion in layout["opinions"].values():
            opinion["time"] = _judged_at(old, layout["sensors"])
    return layouts


def _judged_at(old: _Json, sensors: list[str]) -> datetime:
    heard_ns = [old["cadences"][name]["heard_ns"] for name in sensors if name in old["cadences"]]
    return utc(min(heard_ns, default=old["judged_ns"]))


_MIGRATIONS: dict[int, Callable[[_Json, Asset], _Json]] = {1: _from_version_1}
"""By the version that each reads."""
