"""Where the faces are: the `Detector` protocol, boosted trees, and YuNet."""
