"""Tokens to running text. Each rule works on all the sentences at once, one a line."""

from collections.abc import Sequence
from functools import cache

import regex

from mtpipe.text.tokens import CLITIC, ELISIONS, base_language

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u303f\uff01-\uff20]"
_SPEAKS = r"(?:said|says?|saying|asked|added|replied|wrote)"  # a quote after one of these and a comma opens
_SENTENCE_START = regex.compile(
    r"""(?:^|\ \.\ |\ [?!]\ (?!["')]))   # not in: " why ? " he asked
        (?:[^\w\s]+\ ){0,20}+ \K   # bounded, or a long row of full stops takes quadratic time
        \p{Ll} (?![^\s\p{Lu}@/]*+[\p{Lu}@/]) (?!ww\.)   # not iPhone, nor an address""",
    regex.MULTILINE | regex.VERBOSE,
)


def detokenize(sentences: Sequence[Sequence[str]], language: str, capitalize: bool = False) -> list[str]:
    """Joins tokens as the language writes them. `capitalize` starts each sentence of a line with a capital."""
    text = "\n".join(map(" ".join, sentences))
    if capitalize:
        text = _SENTENCE_START.sub(lambda letter: letter[0].title(), text)
    for pattern, replacement in _rules(base_language(language)):
        text = pattern.sub(replacement, text)
    return text.replace("\0 ", "").replace(" \0", "").replace("\0", "").split("\n") if sentences else []


@cache
def _rules(language: str) -> list[tuple[regex.Pattern, str]]:
    """A rule puts a NUL, which no token holds, on the side of a token that takes no space."""
    french = language == "fr"  # which keeps a space before ? ! : ; % and inside « »
    closing = r"[.,)\]}۔،؟؛।॥]+" if french else r"[.,)\]}۔،؟؛।॥?!:;%»”]+|°[CF]?"
    opening = r"[(\[{]" if french else r"[(\[{¿¡«“]|[\p{Sc}#](?= \0?[-.]?\d)"
    if language == "en":
        closing += rf"|{CLITIC}|n't"
    if language in ELISIONS:
        opening += f"|{ELISIONS[language]}"
    rules = [
        (r'" (?![.,;:?!] )(.*?)(?<! :) "', '"\0 \\1 \0"'),
        (r"(?<!s )' (?![.,;:?!] )(.*?) '", "'\0 \\1 \0'"),
        (r"' (?![.,;:?!] )((?:(?! ' ).)*?)(?:(?<!s) '| '(?= \W|$))", "'\0 \\1 \0'"),  # or a possessive
        (r"""(?<=s )'|(?<=[.?!] )["']|["'](?= [.,;:?!]|$)""", "\0\\g<0>"),  # quotes that found no partner
        (rf"""(?<=, )(?<! {_SPEAKS} , )["']""", "\0\\g<0>"),
        (r"""["']""", "\\g<0>\0"),
        (closing, "\0\\g<0>"),
        (opening, "\\g<0>\0"),
        (r"/|(?<=\d )–(?= \d)", "\0\\g<0>\0"),
        (r"US(?= \$)", "US\0"),
    ]
    whole_tokens = [(regex.compile(rf"(?<!\S)(?:{rule})(?!\S)", regex.MULTILINE), new) for rule, new in rules]
    return [*whole_tokens, (regex.compile(rf" (?<={_UNSPACED} )(?={_UNSPACED})"), "")]
