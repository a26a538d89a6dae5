"""A user's word alignments, in Pharaoh format: reading them, and noticing that they follow another convention."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, Bools, offsets_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import LINK_SHIFT
from mtpipe.text.tokens import Lines, chunks_of, lengths_of

_CONVENTIONS = [(0, False), (1, False), (0, True), (1, True)]  # the first position, and whether the target comes first
_SURE_TO_LINK_A_FIRST_WORD = 50  # so many linked pairs


class GivenLinks:
    """The links of some pairs as they were written, beside the lengths of those pairs."""

    def __init__(self, lines: Lines, numbers: I64, name: str, source_lengths: I64, target_lengths: I64) -> None:
        links = chunks_of(lines)
        encoded = links.flatten().dictionary_encode()
        ids = to_numpy(encoded.indices, np.int32)
        parts = pc.extract_regex(encoded.dictionary, r"^(?P<left>[0-9]{1,9})-(?P<right>[0-9]{1,9})$")
        self._pairs = len(links)
        self._pair = np.repeat(np.arange(len(links)), lengths_of(links))
        if parts.null_count:
            link = int(np.argmax(to_numpy(parts.is_null(), np.bool_)[ids]))
            raise InputError(
                f"{name}, line {numbers[self._pair[link]]}: {encoded[link].as_py()[:30]!r} is not a link. "
                "Write links as in 0-0 1-2: a source position, a hyphen and a target position."
            )
        self._written = [to_numpy(parts.field(side).cast(pa.int64()), np.int64)[ids] for side in ("left", "right")]
        self._lengths = source_lengths[self._pair], target_lengths[self._pair]

    def read(self, first: int, swapped: bool) -> tuple[Ragged, I64]:
        """Each pair's links that are in range, ascending and without repeats, and how many of its links are not."""
        source, target, good = self._positions(first, swapped)
        links = np.sort((self._pair << 32 | source << LINK_SHIFT | target)[good])
        links = links[np.diff(links, prepend=-1) > 0]
        offsets = offsets_of(np.bincount(links >> 32, minlength=self._pairs))
        return Ragged(offsets, links.astype(np.int32)), np.bincount(self._pair[~good], minlength=self._pairs)

    def evidence(self) -> dict[str, int]:
        """Counts for `check_convention`, which add up across shards."""
        left, right = self._written
        counts = {"linked": _distinct(self._pair), "zeros": int(np.sum((left == 0) | (right == 0)))}
        for convention in _CONVENTIONS:  # the pairs that would have a link out of range
            counts[str(convention)] = _distinct(self._pair[~self._positions(*convention)[2]])
        return counts

    def _positions(self, first: int, swapped: bool) -> tuple[I64, I64, Bools]:
        source, target = (side - first for side in (self._written[::-1] if swapped else self._written))
        return source, target, (source >= 0) & (target >= 0) & (source < self._lengths[0]) & (target < self._lengths[1])


def _distinct(ascending: I64) -> int:
    return int(np.count_nonzero(np.diff(ascending, prepend=-1)))


def check_convention(evidence: Mapping[str, int], first: int, swapped: bool, where: str) -> None:
    """Refuses links that another convention fits far better than the one set, or that mostly fit none."""
    misfits = {convention: evidence[str(convention)] for convention in _CONVENTIONS}
    linked, bad = evidence["linked"], misfits[first, swapped]
    if not linked:
        raise InputError(f"{where} has no link at all. Give the aligner's output, or leave the alignments out.")
    likely_first = 0 if evidence["zeros"] else 1
    best = min([(first, swapped), (likely_first, swapped), *_CONVENTIONS], key=misfits.__getitem__)
    if not (bad > 4 * misfits[best] and (bad > max(1, linked // 100) or bad == linked)):
        never_zero = not evidence["zeros"] and linked >= _SURE_TO_LINK_A_FIRST_WORD
        best = (1 if never_zero else first, swapped)
    causes, remedies = [], []
    if best[0] != first:
        causes.append(f"count from {best[0]}")
        remedies.append(f"links_from = {best[0]}")
    if best[1] != swapped:
        causes.append("have source and target swapped" if best[1] else "have the source first")
        remedies.append(f"links_swapped = {str(best[1]).lower()}")
    if causes:
        raise InputError(
            f"{where}: the links seem to {' and to '.join(causes)}. "
            f"Set {' and '.join(remedies)} for this corpus in data.train."
        )
    if bad > max(1, linked // 2):
        raise InputError(
            f"{where}: {bad:,} of {linked:,} pairs have links out of range. "
            "Give the text with the very tokens that were aligned, or leave the alignments out."
        )
