"""The analysis of one production: its head, and what each other child is to that head.

This follows Hockenmaier and Steedman (2007), but for trees with neither function tags nor traces, so arguments are
told from adjuncts by labels, position and a few closed classes of words.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from mtpipe.syntax.ccg.categories import FORWARD, MARKS, functor, parts, plain, remembered
from mtpipe.syntax.ccg.lexicon import ADJECTIVE, BARE, FINITE, GERUND, INFINITIVE, PASSIVE, PERFECT, Phrase

VERB_PHRASE, SENTENCE = r"S\NP", "S[dcl]"
MOST_ARGUMENTS = 3
_LABELS = {"NML": "NP", "NX": "NP", "NAC": "NP", "WHNP": "NP", "WHPP": "PP", "WHADJP": "ADJP", "WHADVP": "ADVP"}
_SENTENCES = ("S", "SQ", "SINV", "SBARQ")
_VERBS = ("VB", "MD", "TO")
# The labels of possible heads, best first. Among equals the first wins, or the last if the labels follow a "<".
_HEADS = {
    label: [(names[0] == "<", frozenset(names.lstrip("<").split("|"))) for names in order.split()]
    for label, order in {
        "VP": "VB|MD|TO VP JJ|NN|IN",
        "S": "VP S|SQ|SINV|SBARQ VB|MD ADJP|UCP PP <NP",
        "SQ": "VB|MD VP SQ|S",
        "SINV": "VB|MD <VP SINV|S",
        "SBAR": "WH <IN|DT|WRB SBAR NP|ADVP|RB S|SQ|SINV",
        "SBARQ": "WH WRB|DT SBARQ|SQ|S",
        "PP": "<IN|TO PP VB|RP|JJ|RB",
        "NP": "<NN NP <PRP <JJ|VB|QP|ADJP <DT|RB|IN",
        "ADJP": "<JJ|VB ADJP <NN",
        "ADVP": "<RB|WRB|IN|RP ADVP <JJ",
        "QP": "<NN",
    }.items()
}


class Kind(Enum):
    HEAD = auto()
    ARGUMENT = auto()  # the head takes it as its `category`
    ADJUNCT = auto()
    CONJUNCT = auto()  # it has the category of the head's side of the conjunction
    FUNCTOR = auto()  # it takes the rest of the phrase as its `category`, as a determiner does
    FIXED = auto()  # punctuation or a conjunction, which keeps its `category`


class Role(NamedTuple):
    kind: Kind
    category: str = ""


class Production(NamedTuple):
    phrase: Phrase
    label: str
    children: tuple[Phrase, ...]
    head: int
    roles: tuple[Role, ...]


class _Draft:
    """A production while its rule looks for arguments among the children that are still `free`."""

    def __init__(self, label: str, children: tuple[Phrase, ...]) -> None:
        self.children = children
        words = [i for i, child in enumerate(children) if child.category not in MARKS]
        self.at = _find_head(label, children, [i for i in words if children[i].category != "conj"] or words or [0])
        self.head = children[self.at]
        self.roles = [Role(Kind.FIXED, c.category) if c.category in MARKS else Role(Kind.ADJUNCT) for c in children]
        self.roles[self.at] = Role(Kind.HEAD)
        self._find_conjuncts(label, words[0] if words else 0)
        free = [i for i in words if self.roles[i].kind is Kind.ADJUNCT]
        self.left, self.right = [i for i in free if i < self.at], [i for i in free if i > self.at]

    def _find_conjuncts(self, label: str, first: int) -> None:
        for side in (range(self.at - 1, -1, -1), range(self.at + 1, len(self.children))):
            joint = ""
            for i in side:
                child = self.children[i]
                if child.category == "conj" and i > first:
                    self.roles[i], joint = Role(Kind.FIXED, "conj"), "conj"
                elif child.label in (",", ":"):
                    joint = joint or "comma"
                elif joint and (_alike(child, self.head) or (joint == "conj" and label == "UCP")):
                    self.roles[i], joint = Role(Kind.CONJUNCT), ""
                elif child.label in ("NN", "JJ", "DT"):  # they belong to a conjunct or to each other
                    joint = ""

    def take(self, child: int, category: str | None = None, kind: Kind = Kind.ARGUMENT) -> None:
        self.roles[child] = Role(kind, category or self.children[child].category)

    def labelled(self, side: list[int], *labels: str) -> list[int]:
        return [i for i in side if self.children[i].label in labels]


def _alike(one: Phrase, other: Phrase) -> bool:
    return one.label == other.label or (one.label in _SENTENCES and other.label in _SENTENCES)


def _find_head(label: str, children: tuple[Phrase, ...], candidates: list[int]) -> int:
    how_many = children[candidates[0]].label == "WH" and children[candidates[-1]].label == "NN"
    if label == "NP" and len(candidates) > 1 and children[candidates[0]].label in ("NP", "WH") and not how_many:
        return candidates[0]
    for last, names in _HEADS.get(label, ()):
        if found := [i for i in candidates if children[i].label in names]:
            return found[-1 if last else 0]
    phrases = [i for i in candidates if children[i].label in (*_SENTENCES, "VP", "NP", "ADJP", "NN", "VB")]
    return (phrases or candidates)[0]


def is_predicate(category: str) -> bool:
    return plain(category) == VERB_PHRASE


def _complements(draft: _Draft, candidates: list[int]) -> int:
    """Marks the arguments to the right of a verb, and counts them."""
    verb, count, adjacent, objects = draft.head, 0, True, 0
    for i in candidates:
        child = draft.children[i]
        after_comma = draft.children[i - 1].label == ","
        predicative = verb.word in ("be", "been") and count == 0
        if child.label in ("NP", "NN", "PRP", "WH"):
            taken = not after_comma and objects < 2 and (child.word != "time" or predicative or verb.word == "have")
            objects += taken
        elif child.label == "PP":
            selected = child.word == "goal" or (child.word == "topic" and count == 0)
            taken = child.word == "stranded" or (adjacent and not after_comma and (predicative or selected))
        elif child.label == "SBAR":
            taken = child.word in ("that", "what") and not (after_comma and count)
        elif child.label in _SENTENCES:
            taken = not is_predicate(child.category) or (adjacent and not after_comma)
        elif child.label == "ADVP":
            taken = predicative and i == candidates[-1]
        else:
            taken = child.label in ("VP", "VB", "ADJP", "JJ", "UCP", "PRT", "RP")
        if taken and count < MOST_ARGUMENTS:
            draft.take(i, _governed(verb, child))
            count += 1
        adjacent &= child.label != "PP"
    return count


def _governed(verb: Phrase, child: Phrase) -> str:
    """The form that an auxiliary asks of its verb phrase, which a tagger often gets wrong."""
    if child.label not in ("VP", "VB") or child.category == INFINITIVE:
        return child.category
    if verb.label in ("MD", "TO") or verb.word == "do":
        return BARE
    if verb.word == "have" or child.word == "been":
        return PERFECT
    return PASSIVE if verb.word in ("be", "been") and child.category != GERUND else child.category


def _verb_phrase(draft: _Draft) -> Phrase:
    count = _complements(draft, draft.right) if draft.head.label != "VP" else 0
    word = draft.head.word if draft.head.word == "been" or (draft.head.word == "say" and count == 0) else ""
    category = draft.head.category if is_predicate(draft.head.category) and draft.head.label != "JJ" else FINITE
    return Phrase("VP", word, category)


def _sentence(draft: _Draft) -> Phrase:
    head = draft.head
    if head.label in _SENTENCES:
        return Phrase("S", "", head.category)
    if head.label in _VERBS:
        _complements(draft, draft.right)
    predicate = head.category if is_predicate(head.category) else ADJECTIVE
    subjects = draft.labelled(draft.left, "NP", "NN", "PRP", "DT", "WH")
    if not subjects and predicate == FINITE:
        subjects = [i for i in draft.labelled(draft.left, "S", "SBAR", "UCP") if draft.children[i + 1].label != ","]
    if not subjects:
        return Phrase("S", "", predicate if head.label != "NP" else "NP")
    draft.take(subjects[-1], "NP")
    for quotation in draft.labelled(draft.left, "S")[:1]:
        if head.word == "say" and quotation < subjects[-1]:
            draft.take(quotation)
    return Phrase("S", "", parts(predicate)[0])


def _inverted(draft: _Draft) -> Phrase:
    """A question, or a sentence with the verb before its subject."""
    subjects = draft.labelled(draft.right, "NP", "PRP", "NN")[:1]
    if not subjects:
        return _sentence(draft)._replace(label="SQ")
    draft.take(subjects[0])
    count = _complements(draft, [i for i in draft.right if i > subjects[0]])
    for quotation in draft.labelled(draft.left, "S")[-1:]:
        draft.take(quotation)
        return Phrase("S", "", SENTENCE)
    return Phrase("SQ", "be" if draft.head.word == "be" and count == 0 else "", "S")


def _subordinate(draft: _Draft) -> Phrase:
    """A clause under a complementiser or a wh-phrase, which is its head."""
    head = draft.head
    if head.label in (*_SENTENCES, "SBAR"):
        return Phrase("SBAR", head.word, head.category) if head.label == "SBAR" else Phrase("S", "", head.category)
    for i in draft.labelled(draft.right, *_SENTENCES, "VP", "FRAG")[:1]:
        clause = draft.children[i]
        moved = head.label == "WH" and (head.category != "PP" or clause.word == "be")
        gapped = moved and plain(clause.category) == "S"
        draft.take(i, functor(clause.category, FORWARD, head.category) if gapped else None)
    if head.word == "what":
        return Phrase("SBAR", "what", "NP")
    return Phrase("SBAR", "that" if head.word == "that" or (head.label == "WH" and head.word != "when") else "", "S")


def _question(draft: _Draft) -> Phrase:
    _subordinate(draft)
    return Phrase("SBARQ", "", "S")


def _prepositional(draft: _Draft) -> Phrase:
    word = draft.head.word if draft.head.word in ("goal", "topic") else ""
    for first in draft.labelled(draft.left, "IN", "VB")[-1:]:  # because of, according to
        draft.take(first, "PP", Kind.FUNCTOR)
        word = ""
    if draft.head.label != "PP":
        objects = draft.labelled(draft.right, "NP", "WH", "S", "SBAR", "PP") or draft.right
        for i in objects[:1]:
            draft.take(i)
        word = word if objects else "stranded"
    return Phrase("PP", word, "PP")


def _noun_phrase(draft: _Draft) -> Phrase:
    for i in draft.labelled(draft.left, "DT")[-1:]:
        draft.take(i, "N", Kind.FUNCTOR)
    for i in draft.labelled(draft.right, "POS")[-1:]:
        draft.take(i, "NP", Kind.FUNCTOR)
        return Phrase("DT", "", "NP")
    if draft.head.label == "NP":
        for i in draft.labelled(draft.right, "S"):  # a relative clause with no pronoun lacks its object
            if draft.children[i].category == SENTENCE:
                draft.take(i, functor(SENTENCE, FORWARD, "NP"), Kind.ADJUNCT)
    first = draft.children[0]
    if first.label == "WH" or (first.label == "DT" and first.word):  # parsers often call a wh-phrase NP
        return Phrase("WH", "what" if first.word == "what" else "", "NP")
    return Phrase("NP", "time" if draft.head.word == "time" else "", "NP")


def _modifier_phrase(label: str, category: str, draft: _Draft) -> Phrase:
    """An adjective's or an adverb's: 40 years old, fond of tea, how tall."""
    for i in draft.labelled(draft.left, "NP")[-1:] + draft.labelled(draft.right, "NP", "PP", "S", "SBAR")[:1]:
        if draft.children[i].label != "SBAR" or draft.children[i].word:
            draft.take(i)
    for i in draft.labelled(draft.left, "WRB")[:1]:
        category = "NP" if draft.head.word == "amount" else ADJECTIVE
        draft.take(i, "N" if category == "NP" else category, Kind.FUNCTOR)
    return Phrase(label, "when" if draft.head.word == "when" else "", category)


def _aside(draft: _Draft) -> Phrase:
    if draft.children[0].label == "(" and draft.at > 0:
        draft.take(0, draft.head.category, Kind.FUNCTOR)
    return Phrase("PRN", "", draft.head.category)


_RULES: dict[str, Callable[[_Draft], Phrase]] = {
    "VP": _verb_phrase,
    "S": _sentence,
    "SQ": _inverted,
    "SINV": _inverted,
    "SBAR": _subordinate,
    "SBARQ": _question,
    "PP": _prepositional,
    "NP": _noun_phrase,
    "ADJP": partial(_modifier_phrase, "ADJP", ADJECTIVE),
    "ADVP": partial(_modifier_phrase, "ADVP", "PP"),
    "PRN": _aside,
    "PRT": lambda draft: Phrase("PRT", "", "PR"),
    "CONJP": lambda draft: Phrase("CC", "", "conj"),
}


@remembered
def analyse(label: str, children: tuple[Phrase, ...]) -> Production:
    merged = _LABELS.get(label, label)
    draft = _Draft(merged, children)
    phrase = _RULES[merged](draft) if merged in _RULES else Phrase(merged, "", draft.head.category)
    if label.startswith("WH"):
        phrase = Phrase("WH", phrase.word if phrase.word in ("what", "when") else "", phrase.category)
    return Production(phrase, merged, children, draft.at, tuple(draft.roles))
