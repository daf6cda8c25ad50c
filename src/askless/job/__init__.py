"""The parts of a labeler: how a job starts, what it asks, where it stands, what it delivers."""
