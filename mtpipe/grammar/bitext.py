"""A shard's sentence pairs and their links, as every extractor's kernel reads them."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import Pairs


class Bitext(Arenas):
    """An extractor's subclass adds what it knows of the target's syntax."""

    source_offsets = Arena(np.int64)
    source = Arena(np.int32)
    target_offsets = Arena(np.int64)
    target = Arena(np.int32)
    link_offsets = Arena(np.int64)
    links = Arena(np.int32)  # a pair's are ascending

    @classmethod
    def of(cls, pairs: Pairs, links: Ragged, *syntax: NDArray[Any]) -> Self:
        """`syntax` has an array for each of the subclass' arenas, in their order."""
        arrays: tuple[NDArray[Any], ...] = *pairs.source, *pairs.target, *links, *syntax
        return cls(**dict(zip(cls._declared, arrays, strict=True)))
