"""Plan the runs of a study, and execute them here or on a cluster."""
