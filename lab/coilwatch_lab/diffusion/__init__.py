"""Time–frequency diffusion: new windows of the classes that have few."""
