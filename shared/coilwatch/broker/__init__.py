"""Plain Kafka clients: topic administration, publishing and reading."""
