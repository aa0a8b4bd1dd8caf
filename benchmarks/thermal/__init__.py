"""The thermal model on real logs, on faults added to one, and on simulated plants."""
