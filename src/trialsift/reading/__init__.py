"""Files and plans."""
