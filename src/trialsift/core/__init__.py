"""Errors, seeds, the parallel map and storage: nothing here knows about trials."""
