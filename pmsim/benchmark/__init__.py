"""The frozen suites, and their cards."""
