"""The judge, and the figures that follow from its verdicts."""
