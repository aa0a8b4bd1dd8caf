"""What an asset makes of one window or one reading: the way into every decision."""

from collections.abc import Iterable, Mapping, Sequence

from coilwatch.schema.alarms import Opinion
from coilwatch.schema.conditions import ARC, SENSOR_CLIPPED, SENSOR_DEAD
from coilwatch.schema.verdicts import NORMAL, NOT_APPLICABLE, UNKNOWN, Prediction, is_fault
from coilwatch.signals.quality import Defect
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import baselines, evidence, trends
from coilwatch_alerting.recency import remember
from coilwatch_alerting.rules.debounce import Transition
from coilwatch_alerting.rules.limits import temperature_votes
from coilwatch_alerting.rules.policy import ARC_CONFIDENCE, ARC_WINDOWS, READING_RULE
from coilwatch_alerting.rules.silence import Cadence
from coilwatch_alerting.rules.voting import Vote, detector_key, layout_of, sensor_name
from coilwatch_alerting.state import Asset

_SENSORS = 32
_SEATS = 16


def on_window(
    asset: Asset,
    window: Window,
    indicators: dict[str, float],
    predictions: Sequence[Prediction],
    now_ns: int,
) -> None:
    """Take a window, its indicators and what the models said. The results are `asset.pending`."""
    state = asset.state
    if state.ballots.is_repeat(window):
        return
    asset.pending.changed = True
    capture = window.capture
    names = {source.kind: sensor_name(source) for source in capture.sources}
    said = {p.model: p for p in predictions if p.label != NOT_APPLICABLE}
    checks = {name: _sensor_label(window.defects.get(kind)) for kind, name in names.items()}
    layout = layout_of(capture)
    labels = checks | {model: _ballot_label(asset, layout, one) for model, one in said.items()}
    count = state.ballots.count(window, labels, indicators)
    decided = count.labels
    if count.indicators and not state.out_of_service:
        baselines.on_ballot(asset, window, count.indicators, window.end_ns, now_ns)
    if capture.backfill:
        return
    state.judged_ns = now_ns
    _note_heard(asset, names.values(), now_ns)
    if state.out_of_service:
        return

    sound = frozenset(names[kind] for kind in window.signals)

    def vote(voter: str, label: str) -> Vote:
        sensors = frozenset({voter}) if voter in checks else sound
        return Vote(voter, layout, sensors, label, window.end_ns, window.id)

    judgements = [label for voter, label in decided.items() if voter not in checks]
    if count.indicators and (status := state.baselines.get(layout)):
        judgements.append(status.label)
    if judgements:
        state.doubted = any(map(is_fault, judgements))
    found: list[Transition] = []
    for voter, label in decided.items():
        found += state.panel.count(vote(voter, label), asset.policy.rule, now_ns)
        if is_fault(label):
            evidence.file_window(asset, window, label)
    for model, prediction in said.items():
        cast = vote(model, labels[model])
        is_arcing = _arc_streak(asset, cast, prediction) == ARC_WINDOWS
        if is_arcing:
            evidence.file_window(asset, window, ARC)
            found += state.panel.confirm(cast, now_ns)
        if is_arcing or model in decided:
            _note_opinion(asset, cast, prediction)
    for finding in found:
        evidence.act_on(asset, finding, now_ns)
    evidence.release_suspects(asset)
    if count.indicators and not window.defects:
        trends.keep_if_healthy(asset, window)


def on_reading(asset: Asset, reading: Reading, now_ns: int) -> None:
    state = asset.state
    if not state.readings.add(reading):
        return
    asset.pending.changed = True
    trends.add_reading(asset, reading)
    if reading.backfill:
        return
    _note_heard(asset, _quantities(reading), now_ns)
    if state.out_of_service:
        return
    insulation_class = asset.policy.nameplate.insulation_class
    for vote in temperature_votes(reading, insulation_class) + state.readings.load_votes(reading):
        for finding in state.panel.count(vote, READING_RULE, now_ns):
            evidence.act_on(asset, finding, now_ns)


def _ballot_label(asset: Asset, layout: str, prediction: Prediction) -> str:
    """Some healthy units look slightly faulty all their lives, so repetition proves nothing.

    A tentative fault counts only if the unit has also changed in a way that fits it, or if the
    model has already found it.
    """
    if not prediction.tentative:
        return prediction.label
    baseline = asset.state.baselines.get(layout)
    is_borne_out = baseline is not None and prediction.label in baseline.likely_causes
    witnesses = asset.state.panel.witnesses.get(prediction.label, ())
    is_found = detector_key(prediction.model, layout) in witnesses
    return prediction.label if is_borne_out or is_found else UNKNOWN


def _sensor_label(defect: Defect | None) -> str:
    if defect is None:
        return NORMAL
    return SENSOR_CLIPPED if defect is Defect.CLIPPED else SENSOR_DEAD


def _quantities(reading: Reading) -> list[str]:
    values: Mapping[str, object] = {
        "load": reading.load_pu,
        "voltage": reading.voltage_pu,
        "temperature": reading.temperatures_c or None,
    }
    return [name for name, value in values.items() if value is not None]


def _note_heard(asset: Asset, sensors: Iterable[str], now_ns: int) -> None:
    cadences = asset.state.cadences
    for sensor in sensors:
        cadence = cadences.get(sensor) or Cadence(first_ns=now_ns, heard_ns=now_ns)
        cadence.hear(now_ns)
        remember(cadences, sensor, cadence, _SENSORS)


def _arc_streak(asset: Asset, vote: Vote, prediction: Prediction) -> int:
    streaks = asset.state.arc_streaks
    earlier = streaks.pop(vote.seat, 0)
    if vote.label == ARC and prediction.confidence >= ARC_CONFIDENCE:
        remember(streaks, vote.seat, earlier + 1, _SEATS)
    return streaks.get(vote.seat, 0)


def _note_opinion(asset: Asset, vote: Vote, prediction: Prediction) -> None:
    opinion = Opinion(
        model=prediction.model,
        version=prediction.version,
        label=prediction.label,
        confidence=round(prediction.confidence, 4),
        source_weights={kind: round(share, 4) for kind, share in prediction.source_weights.items()},
        votes=[label for label, _ in asset.state.panel.votes.get(vote.seat, ())],
    )
    remember(asset.state.opinions, vote.seat, opinion, _SEATS)
