from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.arrays import offsets_of
from mtpipe.core.blocks import Sender, combine, read_buckets

BUCKETS = 4
BATCHES = st.lists(st.lists(st.binary(max_size=6), min_size=BUCKETS, max_size=BUCKETS), max_size=5)


def contents(paths, buckets, limit):
    for bucket in read_buckets(paths, buckets, limit):
        chunks = list(bucket.chunks())
        assert max(map(len, chunks)) <= limit and sum(map(len, chunks)) == bucket.size
        yield np.concatenate(chunks).tobytes()


@given(BATCHES, st.integers(1, 150), st.integers(1, 40), st.integers(0, BUCKETS - 1))
def test_a_bucket_is_its_blocks_in_order(batches, held, limit, first):
    with TemporaryDirectory() as name:
        folder = Path(name)
        sender = Sender(folder, "some", held)
        for blocks in batches:
            sender.send(np.frombuffer(b"".join(blocks), np.uint8), offsets_of(np.array([*map(len, blocks)])))
        paths, buckets = [folder / name for name in sender.finish()], range(first, BUCKETS)
        expected = [b"".join(blocks[bucket] for blocks in batches) for bucket in buckets]
        assert list(contents(paths, buckets, limit)) == expected
        combine(folder / "all.npy", paths, buckets)
        assert list(contents([folder / "all.npy"], range(len(buckets)), limit)) == expected
        assert np.load(folder / "all.npy").tobytes().endswith(b"".join(expected))
