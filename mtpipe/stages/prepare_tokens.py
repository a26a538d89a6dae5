"""Prepare, second step: a piece's lines become tokens, its pairs are filtered, and its links and trees are checked.

A piece has a word list of its own until the vocabulary is known. A word that starts a sentence has its own entry
there, so that casing and numbering a piece later is work on that list and not on its tokens.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, Bools, offsets_of, to_numpy
from mtpipe.core.settings.data import Data
from mtpipe.stages.prepare_read import Piece, held_out_sets, keys_path, read_scratch, write_scratch
from mtpipe.stages.prepare_syntax import SYNTAX, moved_syntax, read_syntax
from mtpipe.text.case import first_words
from mtpipe.text.holdout import HELD_OUT
from mtpipe.text.links import GivenLinks
from mtpipe.text.pipeline import SIDES, TextOptions
from mtpipe.text.speech import Move, moved_links
from mtpipe.text.tokens import Tokenizer, as_lists, lengths_of, sentence_keys

EXAMPLES = 5  # for each reason


class Tally:
    """What a piece has to report."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.examples: dict[str, list[str]] = {}

    def note(self, reason: str, file: str, lines: I64, amounts: Bools | I64) -> None:
        self.counts[reason] = self.counts.get(reason, 0) + int(amounts.sum())
        self.examples.setdefault(reason, []).extend(f"{file}:{line}" for line in lines[amounts > 0][:EXAMPLES])


def tokenize_pairs(out: Path, piece: Piece, folder: Path, data: Data, options: TextOptions) -> dict[str, Any]:
    files, corpus, tally = piece.source.files, data.train[piece.source.number], Tally()
    raw = read_scratch(piece.path(folder, "raw"))
    raw = raw.append_column("line", pa.array(piece.first + np.arange(len(raw))))
    raw = raw.filter(pc.or_(*(pc.not_equal(raw[side], HELD_OUT) for side in SIDES)))
    cut = Tokenizer.given_tokens if len(files) > len(SIDES) else Tokenizer.tokens
    written = {side: cut(options.tokenizer(side), raw[side]) for side in SIDES}  # what links and trees are over
    tokens = written | {"source": options.tokenizer("source").heard(written["source"])}
    kept = _filter(tokens, to_numpy(raw["line"], np.int64) + 1, files, data, tally)
    tally.counts |= {"pairs_read": len(raw), "pairs_kept": int(kept.sum())}
    result: dict[str, Any] = {"counts": tally.counts, "examples": tally.examples, "evidence": {}, "seen": {}}
    if not kept.any():
        return result

    raw, tokens = raw.filter(kept), {side: tokens[side].filter(kept) for side in SIDES}
    written = {side: written[side].filter(kept) for side in SIDES} if options.speech else dict(tokens)
    if move := Move.forward(tokens["target"]) if options.speech else None:
        tokens["target"] = move.tokens(tokens["target"])
    rows = {"line": raw["line"]} | {side: _write_words(piece.path(out, side), tokens[side]) for side in SIDES}
    tally.counts |= {f"{side}_words": len(tokens[side].flatten()) for side in SIDES}
    if corpus.alignments:
        lines = to_numpy(raw["line"], np.int64) + 1
        given = GivenLinks(raw["alignments"], lines, corpus.alignments, *map(lengths_of, written.values()))
        links, bad = given.read(corpus.links_from, corpus.links_swapped)
        links = moved_links(links, written["source"], move) if move else links
        rows["links"], result["evidence"] = links.to_arrow(), given.evidence()
        tally.note("bad_links", corpus.alignments, lines, bad)
        tally.note("unlinked", corpus.alignments, lines, links.lengths() == 0)
    for key in (key for key in SYNTAX if key in files):
        table, failed = read_syntax(key, raw[key], written["target"], options.target)
        write_scratch(piece.path(out, key), moved_syntax(key, table, move) if move else table)
        tally.note(f"failed_{key}", files[key], to_numpy(raw[f"{key}_line"], np.int64), failed)
    write_scratch(piece.path(out, "rows"), pa.table(rows))

    if names := held_out_sets(data):
        keys = sentence_keys(tokens["source"])
        for name in names:
            seen = pc.is_in(read_scratch(keys_path(folder, name))["key"], value_set=keys)
            result["seen"][name] = pc.indices_nonzero(seen).to_pylist()
    return result


def tokenize_monolingual(out: Path, piece: Piece, folder: Path, options: TextOptions) -> int:
    """Returns the number of sentences."""
    tokens = options.tokens(read_scratch(piece.path(folder, "raw"))["target"], "target")
    tokens = tokens.filter(lengths_of(tokens) > 0)
    write_scratch(piece.path(out, "rows"), pa.table({"target": _write_words(piece.path(out, "target"), tokens)}))
    return len(tokens)


def _filter(tokens: dict[str, pa.Array], lines: I64, files: dict[str, str], data: Data, tally: Tally) -> Bools:
    """Which pairs are kept. One that is not is counted once, for the first reason, and blamed on one side."""
    kept = np.ones(len(lines), np.bool_)
    lengths = [lengths_of(tokens[side]) for side in SIDES]
    faults: dict[str, Callable[[I64, I64], Bools]] = {
        "empty": lambda length, other: length == 0,
        "too_long": lambda length, other: length > data.max_length,
        "ratio": lambda length, other: length > data.max_ratio * other,
    }
    for reason, fault in faults.items():
        for side, length, other in zip(SIDES, lengths, lengths[::-1], strict=True):
            dropped = kept & fault(length, other)
            tally.note(reason, files[side], lines, dropped)
            kept &= ~dropped
    return kept


def _write_words(path: Path, sentences: pa.Array) -> pa.ListArray:
    """Writes the piece's word list (word, first, count) and returns the sentences as rows of that list."""
    encoded = sentences.flatten().dictionary_encode()
    slots = 2 * to_numpy(encoded.indices, np.int64) + first_words(sentences)
    counts = np.bincount(slots)
    used = np.flatnonzero(counts)
    words = {"word": encoded.dictionary.take(used // 2), "first": used % 2 == 1, "count": counts[used]}
    write_scratch(path, pa.table(words))
    row_of_slot = np.cumsum(counts > 0, dtype=np.int32) - 1
    return as_lists(offsets_of(lengths_of(sentences)), pa.array(row_of_slot[slots]))
