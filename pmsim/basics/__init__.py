"""Errors, time, chance, options and files: what every layer needs, and knows no workload."""
