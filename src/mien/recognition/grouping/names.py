"""What groups are called until the user names them."""

import re

OTHERS = "unnamed-others"  # the folder that rarely seen people share


def unnamed(number: int) -> str:
    return f"unnamed-{number:03}"


def number_of(name: str) -> int | None:
    """The number in a name that `unnamed` gave."""
    return int(found[1]) if (found := re.fullmatch(r"unnamed-([0-9]{1,18})", name)) else None


def is_unnamed(folder_name: str) -> bool:
    """Whether `mien group` gave a folder this name, so that it is no person's."""
    return folder_name == OTHERS or number_of(folder_name) is not None
