"""When an intention falls due."""
