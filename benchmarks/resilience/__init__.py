"""The fault suite, the soak and the burst, on Apache Kafka with each service as a process."""
