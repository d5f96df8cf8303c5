"""Named people in one file, and finding out which of them a face is."""

from mien.gallery.folders.layout import group_into
from mien.gallery.gallery import Gallery
from mien.gallery.results import Enrolment, Health, Person, StoredPhoto, Upgrade
from mien.gallery.store import GalleryError, UnknownPersonError
from mien.matching.naming import Candidate, Identification

__all__ = [
    "Candidate",
    "Enrolment",
    "Gallery",
    "GalleryError",
    "Health",
    "Identification",
    "Person",
    "StoredPhoto",
    "UnknownPersonError",
    "Upgrade",
    "group_into",
]
