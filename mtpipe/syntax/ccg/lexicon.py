"""What deriving supertags knows about English words and Penn tags."""

from typing import NamedTuple

FINITE, BARE, INFINITIVE, GERUND, PERFECT, PASSIVE, ADJECTIVE = (
    rf"S[{feature}]\NP" for feature in ("dcl", "b", "to", "ng", "pt", "pss", "adj")
)

_WORDS = {
    "be": "be am is are was were being 'm 're 's isn aren wasn weren ain",
    "been": "been",
    "have": "have has had having 've haven hasn hadn hath hast",
    "do": "do does did don doesn didn doth dost",
    "say": "say says said saith add adds added ask asks asked reply replies replied wrote writes explained explains",
    "not": "not n't 't",
    "pronoun": "someone somebody something anyone anybody anything everyone everybody everything nobody nothing none",
    "time": "today tomorrow yesterday tonight day days week weeks month months year years morning afternoon evening "
    "night times weekend summer winter monday tuesday wednesday thursday friday saturday sunday",
    "goal": "to into onto unto from",  # prepositions that head arguments even after an object
    "topic": "of with for about like than as",  # those that do so next to the verb
    "that": "that whether",
    "what": "what whatever whoever",
    "when": "when whenever wherever",
    "amount": "many much",
    ";": ";",
}
WORD_CLASSES = {word: name for name, words in _WORDS.items() for word in words.split()}


class Phrase(NamedTuple):
    """All that a node's parent may know of it. The less that is, the fewer distinct productions there are."""

    label: str  # its Penn label, with like tags merged
    word: str  # the class of its head word, where that matters
    category: str  # what it is as an argument


# For each merged tag: the Penn tags, and the classes of words that matter under it.
_TAGS = {
    ("NN", "NP"): ("NN NNS NNP NNPS CD FW SYM $ #", "time"),
    ("PRP", "NP"): ("PRP EX", ""),
    ("DT", "NP"): ("DT PRP$ WP$ WDT WP", "what"),
    ("JJ", ADJECTIVE): ("JJ JJR JJS AFX", "amount"),
    ("RB", ADJECTIVE): ("RB RBR RBS", "amount"),
    ("WRB", "PP"): ("WRB", "when"),
    ("IN", "PP"): ("IN", "goal topic that"),
    ("RP", "PR"): ("RP", ""),
    ("TO", INFINITIVE): ("TO", "goal"),
    ("MD", FINITE): ("MD", ""),
    ("VB", FINITE): ("VBD VBP VBZ AUX", "be have do say"),
    ("VB", BARE): ("VB", "be have do"),
    ("VB", GERUND): ("VBG AUXG", "be have"),
    ("VB", PASSIVE): ("VBN", "been have"),
    ("CC", "conj"): ("CC", ""),
    ("UH", "S"): ("UH", ""),
    (",", ","): (",", ""),
    (":", ":"): (":", ""),
    (".", "."): (". NFP", ""),
    ("HYPH", ":"): ("HYPH", ""),
    ("(", "LRB"): ("-LRB- -LSB- -LCB-", ""),
    (")", "RRB"): ("-RRB- -RSB- -RCB-", ""),
    ("``", "LQU"): ("``", ""),
    ("''", "RQU"): ("''", ""),
}
_MERGED = {tag: (*merged, words.split()) for merged, (tags, words) in _TAGS.items() for tag in tags.split()}


def leaf(tag: str, word: str) -> Phrase:
    """The phrase of a token, from its tag and the class of its word."""
    label, category, classes = _MERGED.get(tag, (tag, "NP", []))
    if word == "not":
        return Phrase("RB", word, ADJECTIVE)
    if word == ";":
        return Phrase(":", "", ";")
    if word == "pronoun" and label == "NN":
        return Phrase("PRP", "", category)
    return Phrase(label, word if word in classes else "wh" if tag in ("WP", "WP$", "WDT") else "", category)
