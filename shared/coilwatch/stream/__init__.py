"""Runs a processor over Kafka partitions, exactly once."""
