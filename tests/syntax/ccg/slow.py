"""The combination chart, written plainly over categories as text."""

import re
from functools import cache
from itertools import product

from mtpipe.syntax.ccg.categories import MARKS, MAX_ATOMS, functor, parts, plain, size


def match(one, other):
    atoms = zip(*(re.split(r"[/\\]", category) for category in (one, other)), strict=True)
    return plain(one) == plain(other) and all(a == b or "[" not in a or "[" not in b for a, b in atoms)


def peeled(category, slashes):
    """The category without outer arguments on these sides, and a function that puts them on another."""
    if not slashes:
        return category, lambda core: core
    result, slash, argument = parts(category)
    core, rebuild = peeled(result, slashes[1:]) if slash == slashes[0] else (None, None)
    return core, lambda core: functor(rebuild(core), slash, argument)


def composed(primary, other, patterns):
    result, slash, argument = parts(primary)
    for slashes in patterns:
        core, rebuild = peeled(other, slashes)
        if core and match(core, argument) and not (slash == "\\" and "/" in slashes and plain(core) in ("N", "NP")):
            yield other if result == argument else rebuild(result)


def raised(left, right):
    for slashes in ("/", "//"):
        core, rebuild = peeled(right, slashes)
        if core and parts(core)[1] == "\\" and match(parts(core)[2], left):
            yield rebuild(parts(core)[0])
    result, slash, argument = parts(right)
    if slash == "\\" and parts(plain(argument))[:2] == ("S", "\\"):
        yield functor(result, "\\", functor(argument, "/", left))


def combined(left, right):
    """Categories, each with the number of unary steps that it took."""
    if parts(left)[1] == "/":
        yield from ((category, 0) for category in composed(left, right, ["", "/", "//"]))
    if parts(right)[1] == "\\":
        yield from ((category, 0) for category in composed(right, left, ["", "/", "//", "\\"]))
    if plain(left) in ("NP", "PP"):
        yield from ((category, 1) for category in raised(left, right))
    if right in MARKS or left in MARKS:
        yield left if right in MARKS else right, 0
    if left in ("conj", ",", ";", ":") and right not in {*MARKS, "conj"}:
        yield functor(right, "\\", right), 0


@cache
def costs(tags):
    found = [(tags[0], 0)] if len(tags) == 1 else []
    for split in range(1, len(tags)):
        for (left, a), (right, b) in product(costs(tags[:split]).items(), costs(tags[split:]).items()):
            found += [(category, a + b + c) for category, c in combined(left, right) if size(category) <= MAX_ATOMS]
    found += [("NP", cost + 1) for category, cost in found if plain(category) == "N"]
    return dict(sorted(found, reverse=True))


def best_labels(tags):
    """All the labels that tie for the best."""
    ranks = {category: (cost, size(category)) for category, cost in costs(tuple(tags)).items()}
    return {category for category, rank in ranks.items() if rank == min(ranks.values())} or {"X"}
