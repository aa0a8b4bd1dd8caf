"""What the console knows, read from the topics."""
