"""From templates to answers: scores, thresholds, verdicts, names and groups. No pixels or files."""
