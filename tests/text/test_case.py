import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.text.case import first_words


def plain_first_words(sentence):
    waiting = True
    for token in sentence:
        yield waiting and token.isalnum()
        waiting = token in ".?!" or (waiting and not token.isalnum())


@given(st.lists(st.lists(st.sampled_from(["a", "B", "1", ".", "?", '"', ","]))))
def test_first_words_agree_with_a_plain_loop(sentences):
    found = first_words(pa.array(sentences, pa.list_(pa.string())))
    assert found.tolist() == [first for sentence in sentences for first in plain_first_words(sentence)]
