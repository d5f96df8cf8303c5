"""How groups of faces are labelled."""
