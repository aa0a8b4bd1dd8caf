"""The simulated windows that the shipped models learn from, each with its reference."""

from coilwatch_lab.pretraining.corpus import REHEARSAL_UNITS, UNITS, examples

__all__ = ["REHEARSAL_UNITS", "UNITS", "examples"]
