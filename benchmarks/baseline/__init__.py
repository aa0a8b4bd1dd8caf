"""How well the baselines find faults, and how seldom they cry wolf."""
