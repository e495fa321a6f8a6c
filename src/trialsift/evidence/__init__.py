"""The one engine that judges every candidate: scan, calibration, correction, verdict."""
