"""Aligns the sources of each asset in event time and cuts windows."""
