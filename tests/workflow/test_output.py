"""Translating blocks side by side keeps every line in its place, whatever goes wrong."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from mtpipe.core.errors import InputError
from mtpipe.model.output import in_parallel


@pytest.mark.parametrize("window", [2, 100])
@pytest.mark.parametrize("where", ["reading", "translating"])
def test_output_stops_at_the_first_error(window, where):
    written = []

    def blocks():
        for line in "abcde":
            if (line, where) == ("c", "reading"):
                raise InputError("c")
            yield [line]

    def work(block):
        if block == ["c"]:
            raise InputError("c")
        return block

    with ThreadPoolExecutor(2) as threads, pytest.raises(InputError):
        for block in in_parallel(work, blocks(), threads, window):
            written += block
    assert written == ["a", "b"]


def test_a_pause_brings_out_all_that_came_before():
    paused, written = Event(), []

    def blocks():
        yield ["a"]
        paused.set()
        yield []
        assert written == ["a"]
        yield ["b"]

    with ThreadPoolExecutor(2) as threads:
        for block in in_parallel(lambda block: paused.wait() and block, blocks(), threads, 100):
            written += block
    assert written == ["a", "b"]
