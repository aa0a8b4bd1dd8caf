"""Takes what the field sends, checks it, and stores it until Kafka has it."""
