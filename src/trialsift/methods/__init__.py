"""Sources of candidates. None has statistics of its own."""
