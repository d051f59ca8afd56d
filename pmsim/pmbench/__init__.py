"""PM-Bench's files and counting rules (Liu and Gabriel, 2026)."""
