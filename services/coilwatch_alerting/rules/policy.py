"""What a site may set about alarms, for the whole fleet or for one asset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from coilwatch.baseline.detector import Commissioning
from coilwatch.schema.alarms import Nameplate
from coilwatch_alerting.rules.debounce import Rule
from coilwatch_alerting.rules.limits import IndicatorLimit, temperature_limits_c

READING_RULE = Rule(needed=2, last=3, calm=3, hold_s=0)
"""A load or temperature is measured, not inferred: it needs only a glitch ruled out."""
ARC_WINDOWS = 3
"""An arc is raised on this many sure windows in a row. One knock can touch only two."""
ARC_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Policy:
    rule: Rule = field(default_factory=Rule)
    commissioning: Commissioning = field(default_factory=Commissioning)
    nameplate: Nameplate = field(default_factory=Nameplate)
    cadence_s: float | None = None
    """How often the asset reports. Unless it is stated, it is learnt."""
    sensitivity: float = 1.0
    """The thresholds of what is learnt of the unit are divided by this."""
    limits: tuple[IndicatorLimit, ...] = ()
    keeps_trends: bool = True
    """No decision reads them, so a backtest that draws no chart does without."""

    @cached_property
    def temperature_limits_c(self) -> Mapping[str, float]:
        return temperature_limits_c(self.nameplate)


@dataclass(frozen=True)
class Fleet:
    default: Policy = field(default_factory=Policy)
    listed: Mapping[str, Policy] = field(default_factory=dict)

    def policy_of(self, asset: str) -> Policy:
        return self.listed.get(asset, self.default)
