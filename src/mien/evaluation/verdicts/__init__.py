"""A finished model's answers for the reserved people: verdicts, names and groups."""
