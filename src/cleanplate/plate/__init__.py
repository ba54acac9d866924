"""Recording -> plate -> background."""
