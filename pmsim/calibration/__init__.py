"""Fitting the mock's faults to real runs, by matching simulated figures to theirs."""
