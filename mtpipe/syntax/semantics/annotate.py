"""From plain trees to grafted ones, as the settings ask."""

import logging
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64
from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file
from mtpipe.core.settings.graft import Graft
from mtpipe.syntax.external import Dialect, ask, by_words
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.semantics.bio import are_wordless, is_tagged, read_tags, split_tags
from mtpipe.syntax.semantics.entities import ENGLISH, EntityTagger, read_names
from mtpipe.syntax.semantics.graft import graft
from mtpipe.syntax.semantics.lexicon import read_lexicon
from mtpipe.syntax.semantics.marks import Marks
from mtpipe.syntax.semantics.modality import find_modality
from mtpipe.syntax.semantics.numbers import find_numbers
from mtpipe.syntax.trees import Trees
from mtpipe.text.tokens import lengths_of

log = logging.getLogger(__name__)


def annotate(trees: Trees, words: pa.ListArray, settings: Graft, given: pa.ListArray | None = None) -> Trees:
    """`given` are the user's BIO tags, which take the place of a tagger. Where both fit a node, an entity wins."""
    layers = []
    if settings.entities:
        layers.append(find_entities(words, settings, given))
    if settings.modality:
        layers.append(find_modality(trees, words, read_lexicon(settings.lexicons)))
    for marks in layers:
        trees = graft(trees, token_offsets(words), marks)
    return trees


def find_entities(words: pa.ListArray, settings: Graft, given: pa.ListArray | None = None) -> Marks:
    if given is None and settings.command:
        given = _tag_externally(words, settings)
    if given is None:
        dates, amounts = find_numbers(words)
        found = [dates, _loaded(settings.model, digest_file(settings.model or ENGLISH)).find(words), amounts]
    else:
        found = [Marks.from_tags(given, token_offsets(words))]
    listed = [read_names(settings.names).find(words)] if settings.names else []
    return Marks.joined(listed + found).disjoint()


@lru_cache(maxsize=1)
def _loaded(model: str | None, digest: str) -> EntityTagger:
    """Once for each worker, and again if the file has changed."""
    return EntityTagger.load(model)


def _answers(lines: list[str]) -> list[str]:
    first = next((at for at, line in enumerate(lines) if is_tagged(line)), None)  # a banner may come before
    return lines if first is None else [text for _, text in split_tags(lines[first:], "grammar.graft.command")]


def _match(answers: list[str], sentences: pa.ListArray) -> I64:
    """Bare tags can only be matched by their place, and so only if there is an answer for every sentence."""
    words = read_tags(answers)[1]
    if len(words) == len(sentences) and pc.all(are_wordless(words)).as_py():
        fits = (lengths_of(words) == lengths_of(sentences)) & np.fromiter(map(is_tagged, answers), np.bool_)
        return np.where(fits, np.arange(len(words)), -1)
    return by_words(words, sentences)


_TAGS = Dialect("grammar.graft", "tags", "a line of tags or word/TAG tokens, or CoNLL columns,", _match, _answers)


def _tag_externally(words: pa.ListArray, settings: Graft) -> pa.ListArray:
    tags = read_tags(ask(settings.command, words, settings.timeout, _TAGS))[0]
    failed = int(np.count_nonzero(lengths_of(tags) == 0))
    if failed == len(words):
        raise InputError(f"grammar.graft.command gave no tags at all. {_TAGS.advice}")
    if failed:
        log.warning(f"grammar.graft.command gave no tags for {failed:,} of {len(words):,} sentences of a shard.")
    return tags
