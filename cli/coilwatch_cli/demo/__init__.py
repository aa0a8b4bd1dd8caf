"""A simulated fleet through the services' own stages, in one process and with no broker."""
