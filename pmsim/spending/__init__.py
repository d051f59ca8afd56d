"""Prices, caps, the log of spending, and the journals of model calls."""
