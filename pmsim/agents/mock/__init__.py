"""The mock: a mechanism with faults that can be set."""
