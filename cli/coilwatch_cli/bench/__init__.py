"""What a window costs on this machine, from raw blocks to the alarm decision."""
