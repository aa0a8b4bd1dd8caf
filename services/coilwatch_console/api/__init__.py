"""The HTTP API, on the port of the console."""
