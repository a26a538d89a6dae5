r"""CCG categories as text in one spelling, CCGbank's: brackets around every inner functor, as in `(S[dcl]\NP)/NP`."""

import re
from functools import lru_cache

FORWARD, BACKWARD = "/", "\\"
MAX_ATOMS, MAX_CHARACTERS = 32, 300  # a larger category is taken for a mistake
MARKS = frozenset({",", ".", ":", ";", "LRB", "RRB", "LQU", "RQU"})  # the categories of punctuation
_ATOM = r"[^\s()\[\]/\\]+(?:\[\w+\])?"
_SYMBOL = re.compile(rf"{_ATOM}|.", re.DOTALL)
_FEATURE = re.compile(r"\[\w+\]")
_IDLE_FEATURE = re.compile(r"\[(nb|X)\]")  # "not bare" and the variable, which rule nothing out

remembered = lru_cache(maxsize=1 << 17)


def bracketed(category: str) -> str:
    return f"({category})" if FORWARD in category or BACKWARD in category else category


def functor(result: str, slash: str, argument: str) -> str:
    return bracketed(result) + slash + bracketed(argument)


def size(category: str) -> int:
    """The number of atoms."""
    return 1 + category.count(FORWARD) + category.count(BACKWARD)


@remembered
def parts(category: str) -> tuple[str, str, str]:
    """The result, the slash and the argument. An atom is its own result, and has neither of the others."""
    depth = 0
    for at, symbol in enumerate(category):
        depth += (symbol == "(") - (symbol == ")")
        if depth == 0 and symbol in (FORWARD, BACKWARD):
            result, argument = (part[1:-1] if part[0] == "(" else part for part in (category[:at], category[at + 1 :]))
            return result, symbol, argument
    return category, "", ""


@remembered
def plain(category: str) -> str:
    """Without features."""
    return _FEATURE.sub("", category)


def outermost(category: str, slash: str) -> str | None:
    """The first argument that the category takes on one side."""
    while True:
        category, found, argument = parts(category)
        if found in (slash, ""):
            return argument or None


@remembered
def canonical(text: str) -> str | None:
    """A user's category in our spelling, or None if it is malformed or too large. Slashes group to the left."""
    if size(text) > MAX_ATOMS or len(text) > MAX_CHARACTERS:
        return None
    stack: list[str] = []  # categories, slashes and open brackets
    complete = False  # whether the top of the stack is a category
    for symbol in _SYMBOL.findall(text):
        if symbol in ("(", FORWARD, BACKWARD) and complete == (symbol != "("):
            stack.append(symbol)
            complete = False
            continue
        if symbol == ")" and complete and len(stack) > 1:
            category, _ = stack.pop(), stack.pop()
        elif not complete and re.fullmatch(_ATOM, symbol):
            category = _IDLE_FEATURE.sub("", symbol)
        else:
            return None
        if stack and stack[-1] != "(":
            slash = stack.pop()
            category = functor(stack.pop(), slash, category)
        stack.append(category)
        complete = True
    return stack[0] if complete and len(stack) == 1 else None
