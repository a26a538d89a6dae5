"""The sizes past which an operation stops and says so."""

from collections.abc import Callable, Sequence

from mtpipe.core.arenas import Arenas, Full
from mtpipe.core.errors import InputError

RULES = 2_000_000  # that one operation may make, unless it is told otherwise
MEMORY = 256 << 20  # bytes; once the arrays of a search hold more, none of them is made larger
ROOM = 1 << 22  # the elements that such an array starts with; those that are never touched cost nothing


class LimitError(InputError):
    """An operation would go past a stated limit."""


def too_many_rules(doing: str, limit: int, why: str = "") -> LimitError:
    return LimitError(f"{doing} stopped at its limit of {limit:,} rules. {why}Prune the input, or raise --limit.")


def bounded[T](doing: str, attempt: Callable[[], T], *filled: Arenas, results: Sequence[Arenas] = ()) -> T:
    """`Arenas.retry`, within MEMORY for all but the `results`."""

    def checked() -> T:
        try:
            return attempt()
        except Full:
            if sum(arenas.size() for arenas in filled) > MEMORY:
                remedy = "Ask for less, or prune the input."
                raise LimitError(f"{doing} stopped at its limit of {MEMORY >> 20} MB of memory. {remedy}") from None
            raise

    return Arenas.retry(checked, *filled, *results)
