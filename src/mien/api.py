"""The package's functions: the methods of the default `Engine`."""

from mien.pipeline.engine import Engine

_default = Engine()

detect = _default.detect
embed = _default.embed
group = _default.group
verify = _default.verify
