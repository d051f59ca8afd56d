"""`rehearse`: simulated days, lived on a throwaway copy of the real OpenClaw."""
