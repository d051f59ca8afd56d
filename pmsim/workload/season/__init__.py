"""The `season` generator: weeks of a busy life, whose inbox is too full to read."""
