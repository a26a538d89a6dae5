from collections import Counter
from fractions import Fraction

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.text.case import first_words
from mtpipe.text.truecaser import PRIOR_VOTES, Truecaser


def lists(lines):
    return pa.array(lines, pa.list_(pa.string()))


def trained(lines):
    text = lists(lines)
    counts = Counter(zip(text.flatten().to_pylist(), first_words(text).tolist(), strict=True))
    rows = [{"word": word, "first": first, "count": count} for (word, first), count in counts.items()]
    return Truecaser.train(pa.Table.from_pylist(rows), [text])


def contexts(line, at):
    padded = ["", *map(str.lower, line), ""]
    return ("left", padded[at]), ("right", padded[at + 2])


@given(
    st.lists(st.lists(st.sampled_from(["a", "A", "bb", "Bb", "BB"]), max_size=6), min_size=1),
    st.lists(st.sampled_from(["a", "bb", "zz"]), max_size=5),
)
def test_it_chooses_as_plain_counting_does(lines, line):
    lines = [["x", *one] for one in lines]
    forms = Counter(word for one in lines for word in one[1:])
    seen = Counter((one[at], context) for one in lines for at in range(1, len(one)) for context in contexts(one, at))

    def score(form, at):
        prior = Fraction(forms[form], sum(n for other, n in forms.items() if other.lower() == form.lower()))
        return sum(seen[form, context] for context in contexts(line, at)) + Fraction(PRIOR_VOTES) * prior

    for at, form in enumerate(trained(lines).restore(lists([line]))[0].as_py()):
        scores = {other: score(other, at) for other in forms if other.lower() == line[at]}
        assert scores[form] == max(scores.values()) if scores else form == line[at]


def test_context_decides_and_the_model_is_kept(tmp_path):
    text = ["We left New York", "In New York it rains", "Buy a new car", "I like new cars", "It is new", "An iPhone"]
    trained([line.split() for line in text]).save(tmp_path)
    restored = Truecaser.load(tmp_path).restore(lists([["to", "new", "york"], [], ["my", "new", "iphone"]]))
    assert restored.to_pylist() == [["to", "New", "York"], [], ["my", "new", "iPhone"]]
    assert Truecaser.load(tmp_path / "none") is None
