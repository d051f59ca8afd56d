"""Studies: plan the runs, execute them, and store their rows."""
