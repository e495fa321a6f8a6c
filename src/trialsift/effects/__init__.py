"""Treatment effects by endpoint, and the per-patient scores that the engine judges."""
