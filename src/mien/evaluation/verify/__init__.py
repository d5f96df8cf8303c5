"""Pair matching by a protocol of folds."""
