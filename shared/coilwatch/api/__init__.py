"""The public functions. The commands of the same names are shells over them."""

from coilwatch.api.baselines import learn
from coilwatch.api.diagnosing import diagnose
from coilwatch.api.reading import indicators, read

__all__ = ["diagnose", "indicators", "learn", "read"]
