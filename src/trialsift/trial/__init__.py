"""A validated trial: its columns, outcome, rules and guards."""
