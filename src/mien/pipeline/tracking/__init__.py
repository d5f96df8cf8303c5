"""Faces through time: in live frames, and in video files."""
