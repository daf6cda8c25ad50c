"""From files and frames to a pool of rows, and from rows to features."""
