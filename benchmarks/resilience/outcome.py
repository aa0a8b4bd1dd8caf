"""What a run left in Kafka, and how a disturbed run's differs from an undisturbed one's."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from benchmarks.resilience.play import Play
from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import SYSTEM_ASSET, Alert, Event
from coilwatch.schema.conditions import Category
from coilwatch.signals.windows import Window


@dataclass
class History:
    """Of one asset."""

    sent: int = 0
    windows: list[str] = field(default_factory=list)
    """A digest of each record."""
    heard: int = 0
    """Windows, by alerting's count."""
    not_judged: dict[str, int] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    commanded: set[str] = field(default_factory=set)
    acknowledged: set[str] = field(default_factory=set)
    """The incidents that the stored state holds to be."""
    baselines: dict[str, str] = field(default_factory=dict)

    @property
    def events(self) -> list[dict[str, object]]:
        """All of each alert but what the wall clock sets, and figures that round."""
        return [
            alert.model_dump(exclude={"time", "stale", "evidence"})
            | alert.evidence.model_dump(include={"summary", "sensors", "windows"})
            for alert in self.alerts
        ]


@dataclass
class Outcome:
    assets: dict[str, History]
    poisons: int
    dead_letters: list[tuple[str, int, int]]
    refusals: list[str]


def gather(play: Play) -> Outcome:
    site, assets = play.site, defaultdict[str, History](History)
    letters: list[dict[str, object]] = []

    def has_letters() -> bool:
        letters.extend(json.loads(r.value) for r in site.reader.read_to_end(topics.DEAD_LETTERS))
        return len(letters) >= play.poisons

    site.wait("a dead letter for each bad record", has_letters)
    for record in site.reader.read_to_end(topics.WINDOWS):
        with suppress(BadInputError):
            if isinstance(item := protobuf.read_window_record(record.value), Window):
                assets[item.asset].windows.append(_digest(record.value))
    for record in site.reader.read_to_end(topics.ALERTS):
        alert = Alert.from_bytes(record.value)
        assets[alert.asset].alerts.append(alert)
    for incident, name in play.acknowledged.items():
        assets[name].commanded.add(incident)
    for name, asset in site.assets().items():
        history, state = assets[name], asset.state
        history.sent, history.heard = play.windows[name], state.windows
        history.not_judged = state.not_judged
        history.acknowledged = {
            a.incident for a in state.incidents.alarms.values() if a.acknowledged
        }
        history.baselines = {key: _digest(w.to_bytes()) for key, w in asset.baselines.items()}
    places = [(str(d["topic"]), int(str(d["partition"])), int(str(d["offset"]))) for d in letters]
    return Outcome(dict(assets), play.poisons, places, site.sender.refusals)


def differences(disturbed: Outcome, calm: Outcome) -> Iterator[str]:
    yield from (f"the gateway refused: {refusal}" for refusal in disturbed.refusals)
    letters = disturbed.dead_letters
    if not len(letters) == len(set(letters)) == disturbed.poisons:
        yield f"{disturbed.poisons} bad records made {len(letters)} dead letters"
    for name in sorted({*disturbed.assets, *calm.assets}):
        history = disturbed.assets.get(name, History())
        problems = [*_flaws(history)]
        if name != SYSTEM_ASSET:
            problems += _departures(history, calm.assets.get(name, History()))
        yield from (f"{name}: {problem}" for problem in problems)


def _departures(history: History, calm: History) -> Iterator[str]:
    if history.windows != calm.windows:
        yield f"its {len(history.windows)} windows are not the undisturbed {len(calm.windows)}"
    if history.baselines != calm.baselines:
        yield "its baselines differ"
    # Without a model's votes, an alarm may rightly come on another window, or from another voter.
    if not history.not_judged and history.events != calm.events:
        yield f"its events are {history.events}, not {calm.events}"


def _flaws(history: History) -> Iterator[str]:
    """What is wrong in any run, whichever models were there."""
    alerts = history.alerts
    if not history.sent == len(history.windows) == history.heard:
        yield f"{history.sent} windows were sent, {len(history.windows)} cut, {history.heard} heard"
    if [alert.sequence for alert in alerts] != list(range(1, len(alerts) + 1)):
        yield "an event is lost or doubled"
    faults = [alert for alert in alerts if alert.category is Category.TRANSFORMER]
    raised = Counter(alert.condition for alert in faults if alert.event is Event.RAISED)
    if doubled := [condition for condition, count in raised.items() if count > 1]:
        yield f"more than one incident of {', '.join(doubled)}"
    told = [alert.incident for alert in alerts if alert.event is Event.ACKNOWLEDGED]
    recurred = {alert.incident for alert in alerts if alert.event is Event.RECURRED}
    kept = history.acknowledged >= history.commanded - recurred
    if sorted(told) != sorted(history.commanded) or not kept:
        yield "an acknowledgement is lost or doubled"


def _digest(value: bytes) -> str:
    return sha256(value).hexdigest()[:16]
