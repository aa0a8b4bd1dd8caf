"""Samples and readings as sensors give them, and the windows that are cut from them."""
