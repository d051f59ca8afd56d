"""From rows to answers: statistics, tuning, diagnosis, calibration and reports."""
