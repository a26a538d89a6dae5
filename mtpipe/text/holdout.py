"""Dev and test sets for a user who has only training text."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from mtpipe.core.arrays import I64, U64, Bools
from mtpipe.core.errors import InputError
from mtpipe.text.parallel import read_parallel
from mtpipe.text.pipeline import SIDES
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import Tokenizer, lengths_of, sentence_keys

HELD_OUT = "\x1e"  # both training lines of a pair that was taken out: white space, which prepare does not count
_MAX_SENTENCES = 1000
_SHARE = 20  # a set costs training at most one pair in so many
_MAX_WORDS, _MAX_CHARACTERS, _MAX_RATIO = 60, 500, 9
_CANDIDATES = 10 * _MAX_SENTENCES
_SETS = ("dev", "test")
_TOKENIZER = Tokenizer("ur")  # its normalisation is the widest, so what is one sentence in any language is one here


def hold_out(
    source: str, target: str, folder: Path, encoding: str = "utf-8", sets: Collection[str] = _SETS
) -> dict[str, Path]:
    """Writes train and these sets, as .source and .target, in the same encoding, and returns their paths by name.

    The sets take the source sentences with the least hashes. Every copy of such a sentence leaves training, where
    HELD_OUT keeps its line, so line numbers there are still the user's. A tiny corpus gives only the training files.
    """
    paths = [source, target]
    waiting = {digest: name for digest, name in _choose(paths, encoding).items() if name in sets}
    chosen = np.fromiter(waiting, np.uint64)
    written = {
        f"{name}.{side}": folder / f"{name}.{side}"
        for name in ("train", *(name for name in _SETS if name in waiting.values()))
        for side in SIDES
    }
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: path.with_name(f".{name}.new") for name, path in written.items()}  # one may be an input
    with ExitStack() as stack:
        files = {
            name: stack.enter_context(path.open("w", encoding=encoding, newline="")) for name, path in drafts.items()
        }
        for batch, hashes in _hashed(paths, encoding):
            rows = np.flatnonzero(np.isin(hashes, chosen))
            for row, usable in zip(rows, _usable(batch, rows), strict=True):
                name = waiting.pop(int(hashes[row]), None) if usable else None
                for side, lines in zip(SIDES, batch, strict=True):
                    if name:
                        files[f"{name}.{side}"].write(lines[row] + "\n")
                    lines[row] = HELD_OUT
            for side, lines in zip(SIDES, batch, strict=True):
                files[f"train.{side}"].write("\n".join(lines) + "\n")
    return {name: draft.replace(written[name]) for name, draft in drafts.items()}


def _hashed(paths: list[str], encoding: str) -> Iterator[tuple[list[list[str]], U64]]:
    """Batches of pairs, with a hash of each source sentence."""
    for batch in read_parallel(paths, [read_lines(path, encoding) for path in paths], 1 << 15):
        keys = sentence_keys(_TOKENIZER.chunks(batch[0])).cast(pa.binary()).to_pylist()
        yield batch, np.fromiter(map(xxhash.xxh3_64_intdigest, keys), np.uint64)


def _usable(batch: list[list[str]], rows: I64) -> Bools:
    """Whether each of these pairs is fit to be held out."""
    sides = [[lines[row] for row in rows] for lines in batch]
    words = np.array([lengths_of(_TOKENIZER.chunks(lines)) for lines in sides])
    shorter, longer = np.sort([list(map(len, lines)) for lines in sides], axis=0)
    return (
        (words.min(0) > 0)
        & (words.max(0) <= _MAX_WORDS)
        & (longer <= np.minimum(_MAX_CHARACTERS, _MAX_RATIO * shorter))
    )


def _choose(paths: list[str], encoding: str) -> dict[int, str]:
    """The set of each chosen sentence, by its hash."""
    pairs = 0
    least: U64 = np.zeros(0, np.uint64)  # hashes, ascending
    copies: np.ndarray = np.zeros(0)  # how many pairs have each
    fit: np.ndarray = np.zeros(0)  # how many of those are usable
    for batch, hashes in _hashed(paths, encoding):
        pairs += len(hashes)
        rows = np.flatnonzero(hashes <= least[-1]) if len(least) == _CANDIDATES else np.arange(len(hashes))
        hashes, usable = hashes[rows], _usable(batch, rows)
        least, slots = np.unique(np.concatenate([least, hashes]), return_inverse=True)
        copies = np.bincount(slots, np.concatenate([copies, np.ones(len(hashes))]))[:_CANDIDATES]
        fit = np.bincount(slots, np.concatenate([fit, usable]))[:_CANDIDATES]
        least = least[:_CANDIDATES]
    if not pairs:
        raise InputError(f"{paths[0]} and {paths[1]} are empty. Give one sentence a line, and its translation.")

    chosen: dict[int, str] = {}
    room = dict.fromkeys(_SETS, pairs // _SHARE)
    for digest, cost in zip(least[fit > 0].tolist(), copies[fit > 0].tolist(), strict=True):
        name = _SETS[len(chosen) % len(_SETS)]
        if cost <= room[name] and len(chosen) < len(_SETS) * _MAX_SENTENCES:
            chosen[digest] = name
            room[name] -= cost
    return chosen if len(chosen) >= len(_SETS) else {}
