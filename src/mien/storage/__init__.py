"""Versioned files: safetensors, never pickle."""

from mien.storage.files import check_writable, replacing
from mien.storage.model_file import Record, encode, read

__all__ = ["Record", "check_writable", "encode", "read", "replacing"]
