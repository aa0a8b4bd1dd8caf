"""Coilwatch beside other classifiers, on the same windows and the same splits."""
