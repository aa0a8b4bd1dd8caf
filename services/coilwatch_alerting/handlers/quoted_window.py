"""Makes an alarm's figures those of one kept window, and drops those that do not bear on it."""

from collections.abc import Sequence
from dataclasses import replace

from coilwatch.baseline.assessment import IndicatorDeparture
from coilwatch.baseline.model import THRESHOLD
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import ALL, JOINER, describe
from coilwatch.features.condition_indicators import measure
from coilwatch.indicator_words import channel_words, words_of
from coilwatch.schema.alarms import Evidence
from coilwatch.schema.baseline_status import Departure
from coilwatch.schema.conditions import meaning_of
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window
from coilwatch_alerting.rules.voting import layout_of, sensor_name
from coilwatch_alerting.state import Asset

_MOVED_DEVIATIONS = 3


def quote_window(
    asset: Asset, condition: str, evidence: Evidence, window: Window, is_named: bool
) -> Evidence:
    """Return the evidence for a vote that `window` decided. `is_named` says that a model cast it.

    A vote rests on the medians of several windows, or on the baseline's verdict of a moment
    before. So the window is judged again by itself, and an engineer can check each figure on it.
    """
    if not (is_named or evidence.indicators):
        return evidence.model_copy(update={"quoted_window": window.id})
    sources = window.capture.sources
    present = {source.kind for source in sources}
    kinds = {kind for kind in present if condition in kind.definition.faults} or present
    own = _moved([Departure(**vars(one)) for one in _departures(asset, window)], kinds)
    # A change that comes and goes within a second may be missing from that second's last window.
    medians = [] if own else _moved(evidence.indicators, kinds)
    moved = [replace(one, unit=words_of(one.indicator, sources).unit) for one in own or medians]
    kinds = {describe(one.indicator).kind for one in moved} or kinds
    sensors = [sensor_name(source) for source in sources if source.kind in kinds]
    words = meaning_of(condition).words
    places = ", ".join(dict.fromkeys(p for one in moved for p in _places(one)) or sensors)
    update = {
        "indicators": moved,
        "sensors": sensors,
        "summary": evidence.summary.replace(f"{words}.", f"{words}, on {places}.", 1),
        "quoted_window": None if medians else window.id,
    }
    return evidence.model_copy(update=update)


def _departures(asset: Asset, window: Window) -> Sequence[IndicatorDeparture]:
    if window.id in asset.pending.departures:
        return asset.pending.departures[window.id]
    if (baseline := asset.baselines.get(layout_of(window.capture))) is None:
        return []
    try:
        baseline.check_units(window.capture.sources)
    except BadInputError:
        return []
    return baseline.judge(measure(window), asset.operating_at(window.end_ns)).departures


def _moved(departures: list[Departure], kinds: set[Kind]) -> list[Departure]:
    """Of hundreds of indicators, a few are 3 deviations out by chance: prefer those well past."""
    own = [one for one in departures if describe(one.indicator).kind in kinds]
    clear = [one for one in own if abs(one.deviations) >= THRESHOLD]
    return clear or [one for one in own if abs(one.deviations) >= _MOVED_DEVIATIONS]


def _places(departure: Departure) -> list[str]:
    about = describe(departure.indicator)
    if about.channel == ALL:
        return [about.kind]
    return [channel_words(about.kind, channel) for channel in about.channel.split(JOINER)]
