"""The detection benchmark, on FDDB."""
