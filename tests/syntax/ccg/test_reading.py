import pytest

from mtpipe.core.errors import InputError
from mtpipe.syntax.ccg.reading import read_supertags, split_supertags

AUTO = r"(<T S[dcl] 1 2> (<L NP PRP PRP We NP>) (<L S[dcl]\NP VBP VBP nap S[dcl]\NP_1>) )"


def read(*texts):
    return tuple(column.to_pylist() for column in read_supertags(texts))


def test_a_sentence_is_a_line_even_if_empty():
    assert list(split_supertags(["a|DT|N", "", "b||N "], "f")) == [(1, "a|DT|N"), (2, ""), (3, "b||N")]


def test_headers_are_not_sentences_but_one_without_a_derivation_is_a_failure():
    lines = ["ID=wsj_0001.1 PARSER=GOLD NUMPARSE=1", AUTO, "", "ID=2", "", "ID=3", AUTO, "ID=4"]
    assert list(split_supertags(lines, "f")) == [(2, AUTO), (4, ""), (7, AUTO), (8, "")]


def test_another_kind_of_file_is_refused():
    with pytest.raises(InputError, match=r"f, line 2: .*word\|POS\|supertag"):
        list(split_supertags(["", "(S (NP we))"], "f"))


def test_both_formats_give_the_same():
    assert read(AUTO, r"We|PRP|NP  nap||S[dcl]\NP") == ([["NP", r"S[dcl]\NP"]] * 2, [["We", "nap"]] * 2)


def test_words_are_never_syntax():
    derivation = r"(<T N 0 2> (<T N 0 2> (<L (N/N)/N X X ) (N/N)/N>) (<L N X X > N>) ) (<L N X X ||| N>))"
    expected = ([["(N/N)/N", "N", "N"]] * 2, [[")", ">", "|||"]] * 2)
    assert read(derivation, ")|X|(N/N)/N >|X|N ||||X|N") == expected


@pytest.mark.parametrize("text", ["", "(<L NP NN NN fail NP>)", "a|DT|N b", "a|DT|", AUTO[:50]])
def test_a_failed_or_malformed_sentence_is_empty(text):
    assert read("a||N", text, "b||N") == ([["N"], [], ["N"]], [["a"], [], ["b"]])


def test_no_sentences():
    assert read() == ([], [])
