"""The one error that users are meant to see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class PartwiseError(ValueError):
    """Bad data or settings. The message names the place, the cause and the remedy."""


def listing(items: Iterable[object], most: int = 12, separator: str = ", ") -> str:
    """Items as text, with a count in place of those past `most`."""
    words = [str(item) for item in items]
    rest = [f"and {len(words) - most} more"] if len(words) > most else []
    return separator.join(words[:most] + rest)


def suggestion(word: str, choices: Iterable[object]) -> str:
    """The closest choice as a question or, if none is close, all of them."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[close[0]]}?"
    return f"Choose from: {listing(names.values(), 20)}."
