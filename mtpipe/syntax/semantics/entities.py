"""The entity tagger: the sequence tagger, told what a gazetteer says of each word and what case it usually has."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F32, I32, I64, Bools, one_chunk
from mtpipe.core.errors import InputError
from mtpipe.core.jit import bare_kernel
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.network.storage import load_model, save_model
from mtpipe.syntax.semantics.marks import OUTSIDE, Marks, Phrases
from mtpipe.syntax.tagger import Tagger
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import as_lists, tokenize

ENGLISH = Path(__file__).parents[1] / "models" / "entities.npz"
_KIND = "tagger of entities"


def read_names(paths: Iterable[str | Path], language: str = "en") -> Phrases:
    """Each line has names parted by `|`, a tab, and their kind. The last line with a name decides its kind."""
    names, kinds = list[str](), list[str]()
    for path in paths:
        for number, line in enumerate(read_lines(path), 1):
            if line.strip() and not line.startswith("#"):
                some, _, kind = line.rstrip().rpartition("\t")
                if not (some.strip() and kind.strip().isidentifier()):
                    raise InputError(f"{path}, line {number}: write a name, a tab, and a kind such as PER or LOC.")
                names += some.split("|")
                kinds += [kind.strip()] * (len(names) - len(kinds))
    spaced = pc.utf8_lower(pc.binary_join(tokenize(names, language), " ")).to_pylist()
    return Phrases.of(dict(zip(spaced, kinds, strict=True)))


class Knowledge(NamedTuple):
    """What is known of words, besides what tagged text shows."""

    gazetteer: Phrases
    forms: pa.Table  # as text.case.usual_forms gives them

    def hints(self, sentences: pa.ListArray) -> list[pa.Array]:
        """Each token's further features, by name."""
        listed = self.gazetteer.find(sentences).disjoint().to_tags(token_offsets(sentences)).flatten()
        lower = one_chunk(self.forms["lower"])
        usually = pc.if_else(pc.equal(lower, one_chunk(self.forms["form"])), "usually lower", "usually capital")
        case = usually.take(pc.index_in(pc.utf8_lower(sentences.flatten()), value_set=lower))
        return [pc.binary_join_element_wise("listed", listed, " "), pc.fill_null(case, "usually absent")]


@dataclass(frozen=True)
class EntityTagger:
    tagger: Tagger
    knowledge: Knowledge

    @staticmethod
    def load(path: Path | str | None = None) -> EntityTagger:
        """A model that `mtpipe train-tagger` wrote, or else the English one in the package."""
        header, weights = load_model(path or ENGLISH, _KIND)
        forms = pa.array(header["forms"], pa.string())
        knowledge = Knowledge(Phrases.of(header["names"]), pa.table({"lower": pc.utf8_lower(forms), "form": forms}))
        return EntityTagger(Tagger.restore(header, weights), knowledge)

    def save(self, path: Path) -> None:
        names, kinds = (column.to_pylist() for column in self.knowledge.gazetteer)
        known = {"names": dict(zip(names, kinds, strict=True)), "forms": self.knowledge.forms["form"].to_pylist()}
        save_model(path, _KIND, self.tagger.header() | known, self.tagger.weights)

    def find(self, sentences: pa.ListArray) -> Marks:
        """The likeliest tags in which every I- goes on with an entity of its kind."""
        names, offsets = self.tagger.tags, token_offsets(sentences)
        scores, tags = np.empty((offsets[-1], len(names)), np.float32), np.empty(offsets[-1], np.int32)
        for batch, tape, states in self.tagger.run(sentences, tags, self.knowledge.hints(sentences)):
            real = batch.real().ravel()
            scores[batch.tokens()[real]] = tape.dense("tag", states).data[real]
        may_follow = [[tag[0] != "I" or tag[1:] == before[1:] for before in (*names, OUTSIDE)] for tag in names]
        _viterbi(scores, offsets, np.array(may_follow), np.empty(scores.shape, np.int32), tags)
        return Marks.from_tags(as_lists(offsets, pa.array(names, pa.string()).take(tags)))


@bare_kernel
def _viterbi(scores: F32, offsets: I64, may_follow: Bools, back: I32, tags: I32) -> None:
    """`may_follow` is [tag, tag before], and its last column is a sentence's start. Overwrites the scores."""
    for sentence in range(len(offsets) - 1):
        first, end, best = offsets[sentence], offsets[sentence + 1], 0
        for token in range(first, end):
            for tag in range(len(may_follow)):
                top = 0 if token == first and may_follow[tag, -1] else -np.inf
                back[token, tag] = 0
                for before in range(len(may_follow) if token > first else 0):
                    if may_follow[tag, before] and scores[token - 1, before] > top:
                        top, back[token, tag] = scores[token - 1, before], before
                scores[token, tag] += top
                if tag == 0 or scores[token, tag] > scores[token, best]:
                    best = tag
        for token in range(end - 1, first - 1, -1):
            tags[token], best = best, back[token, best]
