"""Figures computed from a window: condition indicators, and the networks' inputs."""
