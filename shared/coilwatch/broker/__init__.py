"""The Kafka clients: topic administration, plain publishing, and the Faust adapter."""
