import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.grammar.formats.spelling import GOAL, read_label, read_word, write_label, write_word, write_words
from tests.formats.corpus import LABELS, WORDS

PIECES = [*WORDS, *"[]|&;-<>('\",%X1", "lsb", "-rsb-", "-pipe-", "&#38;", "&#45;", "&bar;", "(((", "5B"]
words = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)


@pytest.mark.parametrize("toolkit", ["cdec", "moses", "joshua"])
@given(some=st.lists(words, max_size=30))
def test_words_come_back_and_are_never_syntax(toolkit, some):
    written = write_words(pa.array(some + WORDS), toolkit).to_pylist()
    assert written == [write_word(word, toolkit) for word in some + WORDS]
    assert [read_word(word, toolkit) for word in written] == some + WORDS
    assert not any(re.search(r"\|\|\||^\[.+\]$|^<(/?s|unk)>$", word) for word in written)
    assert toolkit == "cdec" or not set("".join(written)) & set("[]|")


@given(st.one_of(words, st.sampled_from(LABELS)))
def test_labels_come_back_and_are_never_syntax(label):
    written = write_label(label)
    assert read_label(written) == label
    assert not set(written) & set(",[]| ") and written not in (GOAL, "Goal")


def test_each_toolkit_gets_its_own_escapes():
    assert write_word("it's[&]", "moses") == "it&apos;s&#91;&amp;&#93;"
    assert read_word("&amp;lt;&bar;&bra;", "moses") == "&lt;|["
    assert write_word("a[|]", "joshua") == "a-lsb--pipe--rsb-"
    for word in ("it's", "&amp;", "|", "["):
        assert write_word(word, "cdec") == word
    assert read_word("&#91;", "cdec") == "&#91;"  # as in a grammar from text that Moses' tokeniser cut
