"""A reader for each family of picture files. Libraries decode; these choose what, and how."""
