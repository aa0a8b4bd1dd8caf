"""Where the topics are kept: in Kafka, or in SQLite on one box."""
