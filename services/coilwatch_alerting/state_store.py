"""A partition's assets: read from the state topic, and written back with all that they publish.

An asset's state has its name as the key. Each of its stored parts has the name, a NUL, the part's
kind, a NUL and an id. A name is printable, so it never holds a NUL.
"""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import SupportsBytes

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import DATA_LOST
from coilwatch.schema.records import Output, Record, StoredValues, dead_letter
from coilwatch.schema.topics import ALERTING_STATE, MAX_RECORD_BYTES
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.signals.captures import is_name
from coilwatch.signals.windows import Window
from coilwatch_alerting.condition_record import condition_of, gist_of
from coilwatch_alerting.handlers import monitoring
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.state import Asset
from coilwatch_alerting.state_format import read_state, write_state

SERVICE = "alerting"

_CONDITION_EVERY_NS = 10 * 10**9
"""For changes that carry no event, such as the time last heard."""
_COMPRESSED_ABOVE_BYTES = 2**19
"""Only long names make a value so large, and they repeat."""
_COMPRESSED = b"\0zlib\0"
_LARGEST_BYTES = MAX_RECORD_BYTES * 3 // 4


@dataclass(slots=True)
class _Published:
    """An asset's latest condition record."""

    at_ns: int = 0
    gist: object = None
    is_outdated: bool = True
    compared_ns: int = 0
    """When the gist was last made."""


@dataclass
class Flushed:
    outputs: list[Output] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    """Those among the outputs."""


@dataclass(frozen=True, slots=True)
class _Packed:
    """A stored value that is read, and unpacked, only when it is used."""

    value: SupportsBytes

    def __bytes__(self) -> bytes:
        return _unpack(bytes(self.value))


class Store:
    def __init__(self, state: StoredValues, fleet: Fleet) -> None:
        self.fleet = fleet
        self.assets: dict[str, Asset] = {}
        """Those that have not been removed."""
        self._known: dict[str, Asset] = {}
        self._published: dict[str, _Published] = {}
        self._unreadable: dict[str, tuple[bytes, str]] = {}
        """By asset: its stored state and what was lost of it, until that is reported."""
        for key, value in state.items():
            self._load(key, value)
        self.assets = {
            name: asset for name, asset in self._known.items() if not asset.state.removed
        }

    def asset(self, name: str) -> Asset:
        """Return an asset that has data or an alarm. One that is unknown or removed is added."""
        if (asset := self.assets.get(name)) is None:
            asset = self.assets[name] = self.lookup(name)
            asset.state.removed, asset.pending.changed = False, True
        return asset

    def lookup(self, name: str) -> Asset:
        """Return an asset without adding it. One that is unknown counts as removed."""
        if name not in self._known:
            self._known[name] = Asset(name, self.fleet.policy_of(name))
            self._known[name].state.removed = True
        return self._known[name]

    def knows(self, name: str) -> bool:
        return name in self._known

    def flush(self, asset: Asset, now_ns: int) -> Flushed:
        """Take all that an asset has to publish and store."""
        letters = list(self._report_unreadable(asset, now_ns))
        pending, key = asset.take_pending(), asset.name.encode()
        outputs = letters + [
            Output(topics.EVIDENCE, key, _evidence_record(asset, window, incident))
            for window, incident in pending.kept
        ]
        outputs += [Output(topics.ALERTS, key, alert.to_bytes()) for alert in pending.alerts]
        for trend in pending.trends:
            outputs += [Output(topics.TRENDS, key, value) for value in _trend_records(trend)]
        for layout, snapshot in pending.snapshots.items():
            outputs.append(
                Output(topics.SNAPSHOTS, _key(asset, layout), _snapshot_record(snapshot))
            )
        if pending.changed:
            outputs.append(Output(ALERTING_STATE, key, _pack(write_state(asset.state))))
            for part, value in asset.parts.take_changes():
                outputs.append(Output(ALERTING_STATE, _key(asset, *part), _pack(value)))
        if (condition := self._condition_if_due(asset, pending.changed, now_ns)) is not None:
            outputs.append(Output(topics.CONDITION, key, condition))
        return Flushed(outputs, pending.alerts)

    def _condition_if_due(self, asset: Asset, changed: bool, now_ns: int) -> bytes | None:
        if asset.state.removed:
            self._published.pop(asset.name, None)
            return b"" if self.assets.pop(asset.name, None) else None
        self.assets[asset.name] = asset
        published = self._published.setdefault(asset.name, _Published())
        published.is_outdated |= changed
        is_due = published.is_outdated and abs(now_ns - published.at_ns) >= _CONDITION_EVERY_NS
        if not (changed or is_due or abs(now_ns - published.compared_ns) >= _CONDITION_EVERY_NS):
            return None
        gist, published.compared_ns = gist_of(asset, now_ns), now_ns
        if gist == published.gist and not is_due:
            return None
        self._published[asset.name] = _Published(now_ns, gist, False, now_ns)
        return condition_of(asset, now_ns).to_bytes()

    def _load(self, key: bytes, value: SupportsBytes) -> None:
        name, *part = key.decode(errors="surrogateescape").split("\0", 2)
        if not is_name(name) or len(part) == 1:
            return
        if (asset := self._known.get(name)) is None:
            asset = self._known[name] = Asset(name, self.fleet.policy_of(name))
        if part:
            asset.parts.load((part[0], part[1]), _Packed(value))
        elif lost := read_state(asset, _unpack(bytes(value))):
            self._unreadable[name] = bytes(value), lost

    def _report_unreadable(self, asset: Asset, now_ns: int) -> Iterator[Output]:
        """Copy to the dead letters each stored value that is about to be replaced or deleted."""
        unreadable = [
            (_key(asset, *part), value, f"its stored {part[0]} ({error})")
            for part, value, error in asset.parts.unreadable
        ]
        asset.parts.unreadable.clear()
        if asset.name in self._unreadable:
            value, lost = self._unreadable.pop(asset.name)
            unreadable.append((asset.name.encode(), value, f"its stored state: {lost}"))
            # Consumers skip an event whose number they have seen, so a lost count must jump ahead.
            asset.state.incidents.sequence = asset.state.incidents.sequence or now_ns // 10**9
        for key, value, what in unreadable:
            reason = f"alerting could not read {what}"
            monitoring.report(asset, DATA_LOST, reason, now_ns)
            yield dead_letter(SERVICE, Record(ALERTING_STATE, 0, -1, now_ns, key, value), reason)


def stored_sequence(value: bytes) -> int | None:
    """Return how many events a stored state includes, or None if that cannot be read."""
    asset = Asset("")
    lost = read_state(asset, _unpack(value))
    return asset.state.incidents.sequence or (None if lost else 0)


def _key(asset: Asset, *part: str) -> bytes:
    return "\0".join([asset.name, *part]).encode(errors="surrogateescape")


def _pack(value: bytes) -> bytes:
    return _COMPRESSED + zlib.compress(value, 1) if len(value) > _COMPRESSED_ABOVE_BYTES else value


def _unpack(value: bytes) -> bytes:
    """A damaged value is returned as it is, and fails where it is read."""
    if value.startswith(_COMPRESSED):
        with suppress(zlib.error):
            return zlib.decompress(value[len(_COMPRESSED) :])
    return value


def _evidence_record(asset: Asset, window: Window, incident: str) -> bytes:
    load_pu = asset.operating_at(window.end_ns).load
    return protobuf.write_evidence_record(window, incident, load_pu)


def _trend_records(trend: Trend) -> Iterator[bytes]:
    if len(value := trend.to_bytes()) <= _LARGEST_BYTES:
        yield value
        return
    names = list(trend.means)
    for start in (0, 1):
        half = names[start::2]
        means, counts = {n: trend.means[n] for n in half}, {n: trend.counts[n] for n in half}
        part = {"means": means, "counts": counts, "expected": trend.expected[start::2]}
        yield from _trend_records(trend.model_copy(update=part))


def _snapshot_record(snapshot: Snapshot | None) -> bytes:
    if snapshot is None:
        return b""
    if len(value := snapshot.to_bytes()) <= _LARGEST_BYTES:
        return value
    return snapshot.model_copy(update={"indicators": {}, "expected": {}}).to_bytes()
