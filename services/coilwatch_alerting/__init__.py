"""Turns predictions into few, well-founded alarms."""
