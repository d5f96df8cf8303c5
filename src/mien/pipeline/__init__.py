"""The stages joined: from a photo to its faces, their templates and a verdict."""
