"""Runs Apache Kafka and the services on this machine, for `make stack` and for the tests."""
