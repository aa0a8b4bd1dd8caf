"""Store and forward: keeps accepted records until Kafka has them."""
