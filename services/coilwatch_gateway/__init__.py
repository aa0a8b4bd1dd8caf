"""Checks raw sample blocks and publishes them to Kafka."""
