"""Refusing a header that promises more than its file can hold."""

from partwise.errors import PartwiseError

_ANY_BYTES = 1 << 28  # so little can be read whatever the file's size
_BEST_COMPRESSION = 10_000  # deflate ends at 1,032, and a store may leave empty chunks out


def check_length(path: str, size: int, needed: int) -> None:
    """For values that are stored as they are."""
    if size < needed:
        raise PartwiseError(
            f"{path} is cut short: it has {size:,} bytes, and its header promises {needed:,}.\n"
            "Copy or write the file again."
        )


def check_claim(path: str, size: int, claimed: int) -> None:
    """For values that may be compressed."""
    if claimed > max(_ANY_BYTES, _BEST_COMPRESSION * size):
        raise PartwiseError(
            f"{path} has {size:,} bytes, and its header claims {claimed:,}: the file is damaged, "
            "or its values were never written.\nCopy or write the file again."
        )
