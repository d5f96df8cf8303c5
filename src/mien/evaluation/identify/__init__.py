"""Closed-set identification."""
