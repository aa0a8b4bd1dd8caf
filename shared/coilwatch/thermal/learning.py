"""When samples go into the training set, and when it is ready to be fitted."""

from dataclasses import dataclass

from coilwatch.thermal.sampling import HOUR_NS, Sample

_SHORTEST_H = 72.0
"""Three daily cycles, however short the asset's commissioning is set."""
_EXTENSION_H = 48.0
_LOADED_SHARE = 1 / 3
"""Of the period, in hours of data under load. A solar plant's unit has little more."""


@dataclass(slots=True)
class Learning:
    """One period of collecting samples."""

    extends: bool = False
    """It adds a new load or state of the fans to the training set, and does not replace it."""
    started_ns: int = 0
    """When the first load was seen."""
    elapsed_h: float = 0.0
    loaded_h: float = 0.0

    def count(self, sample: Sample, hours: float) -> bool:
        """Take a sample, and tell whether it belongs in the training set."""
        if (loads := sample.any_loads) is None:
            return False
        if max(loads) > 0:
            self.started_ns = min(self.started_ns or sample.time_ns, sample.time_ns)
            self.loaded_h += hours
        if self.started_ns:
            self.elapsed_h = (sample.time_ns - self.started_ns) / HOUR_NS
        return self.extends or bool(self.started_ns)

    def progress(self, commissioning_h: float) -> float:
        period_h = _EXTENSION_H if self.extends else max(_SHORTEST_H, commissioning_h)
        return min(1.0, self.elapsed_h / period_h, self.loaded_h / (_LOADED_SHARE * period_h))
