"""The wide simulator: any dry-type transformer, with any of the sensors that sites fit."""
