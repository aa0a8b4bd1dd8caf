"""Crashes, kills and costs of `coilwatch run`."""
