"""The detectors that are compared: Coilwatch, an earlier release, and three simple peers."""
