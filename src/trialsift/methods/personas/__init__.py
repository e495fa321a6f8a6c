"""Personas: subgroups that a rule on one to four variables describes."""
