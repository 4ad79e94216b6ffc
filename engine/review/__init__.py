"""Manual review of a session: entity decisions, corrections, undo and pending re-analysis."""
