"""Renders the plain dictionary of a result. It computes no statistics."""
