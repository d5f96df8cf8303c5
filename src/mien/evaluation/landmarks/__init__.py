"""Landmark error."""
