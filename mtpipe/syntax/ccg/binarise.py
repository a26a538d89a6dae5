"""From the category of a node to those of its children.

Children are peeled off from the outside in, which binarises the production around its head. An argument adds a slash
to the category of what is left, and an adjunct modifies that category.
- A clause keeps its own category where it modifies something or stands for a noun phrase, as in CCGbank, and a bare
  noun is N where NP is wanted. Every other step is a combinator's.
- A clause that is given its own category plus a forward argument has a gap. It passes the gap to the argument that
  may hold one, else to its head.
"""

from mtpipe.syntax.ccg.categories import BACKWARD, FORWARD, MARKS, functor, parts, plain, remembered, size
from mtpipe.syntax.ccg.lexicon import ADJECTIVE, Phrase
from mtpipe.syntax.ccg.roles import SENTENCE, Kind, Production

LARGEST_MODIFIED, LARGEST_HEAD = 4, 10  # in atoms; without these limits categories would double with each level
_CLAUSES = ("S", "SQ", "VP")
_NOMINAL = ("NN", "JJ", "VB", "QP", "ADJP")


def _modifier(category: str, slash: str) -> str:
    """The category of an adjunct. It reaches past the head's forward arguments by composition."""
    while True:
        result, inner, argument = parts(category)
        if size(category) <= LARGEST_MODIFIED and (inner != FORWARD or result == argument):
            break
        category = result
    category = category if category == ADJECTIVE else plain(category)
    return functor(category, slash, category)


def _with_argument(category: str, slash: str, child: Phrase, argument: str) -> str:
    if child.label == "S" and plain(argument) == "S" and argument not in ("S", SENTENCE) and slash == FORWARD:
        # A small clause, as in "want him to go", is an object and a predicate.
        return functor(functor(category, slash, functor(argument, BACKWARD, "NP")), slash, "NP")
    return functor(category, slash, argument)


def _clause(wanted: str, production: Production) -> tuple[str, str]:
    """The category that a clause really has, and that of its gap if it has one."""
    own = production.phrase.category
    result, slash, gap = parts(wanted)
    if slash == FORWARD and result != gap and plain(result) == plain(own):
        return result, gap
    fits = plain(wanted) == plain(own) or (production.label == "VP" and wanted.lstrip("(").startswith(SENTENCE))
    return (wanted if fits and wanted != plain(wanted) else own), ""


@remembered
def categories(wanted: str, production: Production) -> tuple[str, ...]:
    _, label, children, head, roles = production
    if label == "CONJP":
        return ("conj/conj",) * (len(children) - 1) + ("conj",)
    category, gap = _clause(wanted, production) if production.phrase.label in _CLAUSES else (wanted, "")
    holders = [i for i in range(head + 1, len(roles)) if roles[i].kind is Kind.ARGUMENT and _may_hold_gap(children[i])]
    holder = holders[-1] if holders and gap else head
    takes_gap = bool(gap) and holder == head
    if takes_gap and children[head].label not in _CLAUSES:
        category, takes_gap = functor(category, FORWARD, gap), False
    determiner = max((i for i in range(head) if roles[i].kind is Kind.FUNCTOR), default=-1)
    nominal = range(determiner + 1, head) if label == "NP" and children[head].label in _NOMINAL else ()

    found = [""] * len(children)
    left, right = range(head), range(len(children) - 1, head, -1)
    for i in (*right, *left) if label == "NP" else (*left, *right):
        kind, given = roles[i]
        toward, away = (FORWARD, BACKWARD) if i < head else (BACKWARD, FORWARD)
        if i in nominal and category == "NP":
            category = "N"
        elif i in nominal and kind is Kind.ADJUNCT and category not in ("N", "N/N"):  # last week, how many
            kind, given = Kind.FUNCTOR, "N"
        if kind is Kind.FIXED:
            found[i] = given
        elif kind is Kind.CONJUNCT:
            found[i] = functor(category, FORWARD, gap) if takes_gap else category
        elif kind is Kind.FUNCTOR:
            found[i], category = functor(category, toward, given), given
        elif kind is Kind.ARGUMENT and size(category) < LARGEST_HEAD:
            found[i] = functor(given, FORWARD, gap) if i == holder else given
            category = _with_argument(category, away, children[i], given)
        elif label == "NP" and i > head and category != "NP" and not given:
            found[i] = r"N\N"  # the phrase has some other job, so this can only modify its noun
        else:
            found[i] = given if given and kind is Kind.ADJUNCT else _modifier(category, toward)
    found[head] = functor(category, FORWARD, gap) if takes_gap else category
    if children[head].category in MARKS:
        found[head] = children[head].category
    return tuple("N" if c == "NP" and child.label in _NOMINAL else c for c, child in zip(found, children, strict=True))


def _may_hold_gap(child: Phrase) -> bool:
    return child.label in _CLAUSES or child.word == "stranded"
