import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.text.detokenize import detokenize
from mtpipe.text.normalize import normalize, simplify
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import Tokenizer, _token_pattern, split, tokenize

BOTH_WAYS = [
    ("en", "John's dog doesn't, and I'd not.", "John 's dog doesn 't , and I 'd not ."),
    ("en", 'He said, "Go (now)!"', 'He said , " Go ( now ) ! "'),
    ("en", 'It was over," she said.', 'It was over , " she said .'),
    ("en", "The boys' and girls' toys", "The boys ' and girls ' toys"),
    ("en", "He says 'cats', O'Brien says 'no'.", "He says ' cats ' , O'Brien says ' no ' ."),
    ("en", "It's $1,000.50, $.99 or 5% at 11:20 on 1/2/03.", "It 's $ 1,000.50 , $ .99 or 5 % at 11:20 on 1/2/03 ."),
    ("en", "It was -5°C in 1469–1539...", "It was -5 °C in 1469 – 1539 ..."),
    ("en", "Mr. J. Doe, Ph.D., of the U.S.-led AT&T", "Mr. J. Doe , Ph.D. , of the U.S.-led AT&T"),
    (
        "en",
        "See https://a.org/b?c=1&d=(e), x.com/y or me@x.org.",
        "See https://a.org/b?c=1&d=(e) , x.com/y or me@x.org .",
    ),
    ("en", "COVID-19 and/or flu", "COVID-19 and / or flu"),
    ("en", "[X] [X,1] [] ||| <s> </s> <unk> &amp; (", "[X] [X,1] [] ||| <s> </s> <unk> &amp; ("),
    ("fr", "L'homme n'a qu'aujourd'hui « ça », va-t-il ?", "L' homme n' a qu' aujourd'hui « ça » , va-t-il ?"),
    ("ur", "کیا یہ، وہ ہے؟ ہاں۔", "کیا یہ ، وہ ہے ؟ ہاں ۔"),
    ("ar", "هل هي في المدينة؟", "هل هي في المدينة ؟"),
    ("hi", "हिन्दी क्\u200dषमा है।", "हिन्दी क्\u200dषमा है ।"),
    ("fa", "می\u200cخواهم کتابِ او؟", "می\u200cخواهم کتابِ او ؟"),
    ("zh-TW", "我喜欢猫，你呢？", "我 喜 欢 猫 ， 你 呢 ？"),
    ("ja", "私はコーヒーが好き。", "私 は コーヒー が 好 き 。"),
]
AWKWARD = st.lists(st.text("aZ1.'-(\"é\u0301يک۔َ \t\r\0\xa0\u2028\u200f\u200cﻻﹰﷺ", max_size=12), max_size=5)


def spaced(line, language):
    return " ".join(tokenize([line], language)[0].as_py())


@pytest.mark.parametrize(("language", "text", "tokens"), BOTH_WAYS)
def test_text_to_tokens_and_back(language, text, tokens):
    assert spaced(text, language) == tokens
    assert spaced(tokens, language) == tokens
    assert detokenize([tokens.split()], language) == [text]


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("ur", "پاكستان ميں", "پاکستان میں"),
        ("ur", "ﭘﺎﮐﺴﺘﺎﻥ", "پاکستان"),
        ("ur", "\u200fاِس \u200e اعلیٰ َ ﷺ", "اس اعلی ﷺ"),
        ("ur", "۱۹۴۷ء میں62سالہ", "1947 ء میں 62 سالہ"),
        ("ur", unicodedata.normalize("NFD", "آئی ہوۓ"), "آئی ہوئے"),
        ("en", "“It’s ﬁne”\0end.Next", '" It \'s fine " end . Next'),
        ("zh", "Tom 和 Mary 有3.5元，见http://a.cn/b。", "Tom 和 Mary 有 3.5 元 ， 见 http://a.cn/b 。"),
        ("ja", "私 は 学生 です 。", "私 は 学生 です 。"),
    ],
)
def test_variants_become_one_form(language, text, tokens):
    assert spaced(text, language) == tokens


def test_a_huge_pile_of_marks_stays_one_word():
    (word,) = tokenize(["x" + "\u0301\u0323" * 200_000], "en")[0].as_py()
    assert word.count("\u0301") == word.count("\u0323") == 200_000


def test_an_argument_in_another_encoding_is_refused():
    with pytest.raises(InputError, match="UTF-8"):
        tokenize([b"caf\xe9".decode(errors="surrogateescape")], "fr")


def test_jieba_cuts_words():
    pytest.importorskip("jieba")
    assert Tokenizer("zh", chinese="jieba").tokens(["我喜欢北京3.5。"]).to_pylist() == [
        ["我", "喜欢", "北京", "3.5", "。"]
    ]
    cut = Tokenizer("zh", chinese="jieba").tokens(["一九八七年", "三点半见", "一起"]).to_pylist()
    assert cut == [[*"一九八七年"], [*"三点半见"], ["一起"]]


@given(AWKWARD, st.sampled_from(["en", "fr", "ur"]))
def test_distinct_chunks_give_what_whole_lines_give(lines, language):
    cleaned = [simplify(normalize(" ".join(line.replace("\0", " ").split()), language), language) for line in lines]
    tokens = tokenize(lines, language).to_pylist()
    assert tokens == [_token_pattern(language).findall(line) for line in cleaned]
    assert ["".join(row) for row in tokens] == [line.replace(" ", "") for line in cleaned]


@given(AWKWARD | st.lists(st.text(st.characters(codec="utf-8"))))
def test_given_tokens_keep_their_number(lines):
    counts = [len(line.replace("\0", " ").split()) for line in lines]
    assert [len(row) for row in split(lines).to_pylist()] == counts
    assert [len(row) for row in Tokenizer("ur").given_tokens(lines).to_pylist()] == counts


@given(AWKWARD)
def test_detokenising_changes_only_spaces(lines):
    sentences = tokenize(lines, "en").to_pylist()
    assert [line.replace(" ", "") for line in detokenize(sentences, "en")] == ["".join(row) for row in sentences]


def test_capitals_start_sentences_only():
    lines = ['" why ? " he asked . so ! be it', "iPhone sales", "www.a.org is up", "5 cats", "", "élan"]
    assert detokenize([line.split() for line in lines], "en", capitalize=True) == [
        '"Why?" he asked. So! Be it',
        "iPhone sales",
        "www.a.org is up",
        "5 cats",
        "",
        "Élan",
    ]


def test_real_english_comes_back(shared):
    lines = [" ".join(simplify(line, "en").split()) for line in read_lines(shared / "data/ur-en/train/flores.en.gz")]
    again = detokenize(tokenize(lines, "en").to_pylist(), "en")
    assert sum(a == b for a, b in zip(lines, again, strict=True)) > 0.98 * len(lines)


def test_the_examples_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    examples = re.findall(r"^\| (\w\w) \| `(.*)` \| `(.*)` \|$", page, re.MULTILINE)
    assert examples and all(spaced(text, language) == tokens for language, text, tokens in examples)


def test_urdu_spellings_are_evened_out():
    assert (
        tokenize(['لیۓ ھوا تھا کےپاس ۵٫۵٪ ""x""'], "ur").to_pylist()
        == tokenize(['لیئے ہوا تھا کے پاس 5.5% "x"'], "ur").to_pylist()
    )
    assert tokenize(["تھا"], "ur").to_pylist() == [["تھا"]]
