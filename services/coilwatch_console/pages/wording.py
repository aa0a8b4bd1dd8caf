"""How numbers, times and labels read on a page."""

from datetime import UTC, datetime

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import ALL, describe
from coilwatch.schema import thermal_status, trends
from coilwatch.schema.conditions import meaning_of

_OPERATING = {
    trends.SCORE: ("Baseline score", "", "the worst departure; abnormal from 1"),
    trends.LOAD: ("Load", "pu", "current, as a share of the rated current"),
    trends.VOLTAGE: ("Voltage", "pu", "as a share of the rated voltage"),
    trends.TEMPERATURE: ("Temperature", "°C", "of the hottest winding"),
    thermal_status.AMBIENT: ("Ambient", "°C", "of the air around the unit"),
    thermal_status.HOT_SPOT: ("Hot spot", "°C", "estimated from the hottest probe"),
    thermal_status.AGEING_RATE: ("Ageing rate", "", "at 1, the insulation lasts about 20 years"),
}
_OF_A_WINDING = {
    thermal_status.MEASURED: ("Temperature", "as its probe measures it"),
    thermal_status.EXPECTED: ("Expected temperature", "from load and ambient"),
}


def number(value: float) -> str:
    """Three figures, with an exponent only where the zeros would be hard to count."""
    if value and not 1e-4 <= abs(value) < 1e6:
        text = np.format_float_scientific(value, 2, trim="-", exp_digits=1)
    else:
        text = np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")
    return text.replace("-", "−")


def clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def ago(time: datetime, now: datetime) -> str:
    return f"{duration(max(0.0, (now - time).total_seconds()))} ago"


def duration(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds // length_s:.0f} {unit}"
    return f"{seconds:.0f} s"


def condition_words(condition: str) -> str:
    return meaning_of(condition).words


def plain(label: str) -> str:
    return label.replace("_", " ")


def series_words(name: str) -> tuple[str, str, str]:
    """Return a series' title, unit and meaning. One from a later version keeps its bare name."""
    if name in _OPERATING:
        return _OPERATING[name]
    for prefix, (title, meaning) in _OF_A_WINDING.items():
        if name.startswith(prefix):
            return f"{title}, {name.removeprefix(prefix)}", "°C", meaning
    try:
        about = describe(name)
    except BadInputError:
        return name, "", ""
    where = about.kind if about.channel == ALL else channel_words(about.kind, about.channel)
    return f"{where}: {plain(about.quantity)}", about.unit, about.meaning


def channel_words(kind: str, channel: str) -> str:
    return channel if kind in channel.lower() else f"{kind} {channel}"
