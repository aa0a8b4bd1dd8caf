"""Each asset compared with its own healthy past, with no labels."""
