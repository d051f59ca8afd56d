"""From an owner's files to a host's settings, and their rehearsal on that host."""
