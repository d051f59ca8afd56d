"""Stored rows become statistics and tables. Nothing here runs a simulation."""
