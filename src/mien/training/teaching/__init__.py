"""The recipe for a matcher that learns from a teacher's vectors, and so needs no names."""
