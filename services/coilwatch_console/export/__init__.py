"""Writes history and labelled windows to files."""
