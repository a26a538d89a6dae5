"""Prepare, under `text.case = "lower"`: the truecaser learns from the target side and the monolingual text."""

from pathlib import Path

import pyarrow as pa

from mtpipe.core.arrays import one_chunk
from mtpipe.core.ragged import Ragged
from mtpipe.stages.prepare_ids import added
from mtpipe.stages.prepare_read import Piece, read_scratch
from mtpipe.text.truecaser import Truecaser
from mtpipe.text.vocabulary import decode

_CONTEXT_WORDS = 20_000_000  # about how much text the contexts are counted in, which bounds the memory


def train_truecaser(out: Path, pieces: list[Piece], folder: Path, shard_words: int) -> None:
    def words(piece: Piece) -> pa.Table:
        return read_scratch(piece.path(folder, "target"))

    def sentences(piece: Piece) -> pa.Array:
        rows = Ragged.from_arrow(read_scratch(piece.path(folder, "rows"))["target"])
        return decode(rows, one_chunk(words(piece)["word"]))

    sample = pieces[:: 1 + len(pieces) * shard_words // _CONTEXT_WORDS]
    Truecaser.train(added(map(words, pieces)), map(sentences, sample)).save(out / "text")
