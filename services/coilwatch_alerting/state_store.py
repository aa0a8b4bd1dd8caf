"""A partition's assets: read from the state topic, and written back with all that they publish.

An asset has up to three kinds of key: its name for its state, and its name followed by a NUL,
`baseline` or `suspect`, a NUL and an id. A name is printable, so it never holds a NUL.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from coilwatch.baseline.detector import Baseline
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import AssetCondition
from coilwatch.schema.records import Output
from coilwatch.schema.topics import ALERTING_STATE
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.state import Asset, AssetState, PendingOutputs

_CONDITION_EVERY_NS = 10 * 10**9
"""For changes that carry no event, such as the time last heard."""


class Store:
    def __init__(self, state: Mapping[bytes, bytes], policy_of: Callable[[str], Policy]) -> None:
        self._policy_of = policy_of
        self.assets: dict[str, Asset] = {}
        self._parts: dict[str, dict[bytes, object]] = {}
        """By asset, then by key: what identifies the value that is stored there."""
        self._told: dict[str, tuple[int, object]] = {}
        """By asset: when its condition was last published, and what the gist of it was."""
        self._untold: set[str] = set()
        for key, value in state.items():
            self._load(key, value)
        for asset in self.assets.values():
            self._parts[asset.name] = {key: mark for key, mark, _ in _parts(asset)}
            # The fleet file may have changed since the condition was published.
            self._untold.add(asset.name)

    def asset(self, name: str) -> Asset:
        if name not in self.assets:
            self.assets[name] = Asset(name, self._policy_of(name))
        return self.assets[name]

    def outputs(self, asset: Asset, news: PendingOutputs, now_ns: int) -> Iterator[Output]:
        key = asset.name.encode()
        for window, incident in news.kept:
            yield Output(topics.EVIDENCE, key, protobuf.write_evidence_record(window, incident))
        yield from (Output(topics.ALERTS, key, alert.to_bytes()) for alert in news.alerts)
        yield from (Output(topics.TRENDS, key, trend.to_bytes()) for trend in news.trends)
        for layout, snapshot in news.snapshots.items():
            yield Output(topics.SNAPSHOTS, _key(asset, layout), snapshot.to_bytes())
        if news.changed:
            self._untold.add(asset.name)
            yield Output(ALERTING_STATE, key, asset.state.to_bytes())
            yield from self._changed_parts(asset)
        if condition := self._condition_if_due(asset, now_ns):
            yield Output(topics.CONDITION, key, condition.to_bytes())

    def _condition_if_due(self, asset: Asset, now_ns: int) -> AssetCondition | None:
        told_ns, told_gist = self._told.get(asset.name, (0, None))
        state = asset.state
        stale = [alarm.stale for alarm in state.incidents.alarms.values()]
        gist = state.incidents.sequence, asset.health(now_ns), stale, state.obeyed[-1:]
        is_due = asset.name in self._untold and now_ns - told_ns >= _CONDITION_EVERY_NS
        if gist == told_gist and not is_due:
            return None
        self._told[asset.name] = now_ns, gist
        self._untold.discard(asset.name)
        return asset.condition(now_ns)

    def _changed_parts(self, asset: Asset) -> Iterator[Output]:
        stored, current = self._parts.get(asset.name, {}), {}
        for key, mark, write in _parts(asset):
            current[key] = mark
            if stored.get(key) != mark:
                yield Output(ALERTING_STATE, key, write())
        yield from (Output(ALERTING_STATE, key, b"") for key in stored if key not in current)
        self._parts[asset.name] = current

    def _load(self, key: bytes, value: bytes) -> None:
        name, *part = key.decode().split("\0")
        asset = self.asset(name)
        match part:
            case ["baseline", layout]:
                asset.watches[layout] = Baseline.from_bytes(value)
            case ["suspect", window_id]:
                asset.suspects[window_id], _ = protobuf.read_evidence_record(value)
            case _:
                asset.state = AssetState.from_bytes(value)


def _parts(asset: Asset) -> Iterator[tuple[bytes, object, Callable[[], bytes]]]:
    for layout, watch in asset.watches.items():
        yield _key(asset, "baseline", layout), watch.revision, watch.to_bytes
    for window_id, window in asset.suspects.items():
        write = partial(protobuf.write_evidence_record, window, "")
        yield _key(asset, "suspect", window_id), window_id, write


def _key(asset: Asset, *part: str) -> bytes:
    return "\0".join([asset.name, *part]).encode()
