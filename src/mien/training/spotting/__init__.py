"""Teaching the detector's two networks: labelled scenes, views of them, and the recipe."""
