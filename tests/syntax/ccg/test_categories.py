import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.syntax.ccg.categories import canonical, functor, outermost, parts, plain


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"(S[dcl]\NP)/NP", r"(S[dcl]\NP)/NP"),
        (r"S[dcl]\NP/NP", r"(S[dcl]\NP)/NP"),
        (r"(((S\NP))/(NP))", r"(S\NP)/NP"),
        ("NP[nb]/N", "NP/N"),
        (",", ","),
    ],
)
def test_one_spelling(text, expected):
    assert canonical(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "/",
        "S/",
        r"\NP",
        "S//NP",
        "(S/NP",
        "S/NP)",
        "()",
        "(S)(NP)",
        "S[dcl",
        "[b]",
        "NP[n[X]b]",
        "N[X]P",
        "[X]N",
        "S NP",
        "(S/)NP",
        "N/" * 40 + "N",
    ],
)
def test_malformed_categories(text):
    assert canonical(text) is None


def test_deep_nesting_is_malformed():
    assert canonical("(" * 100_000 + "N" + ")" * 100_000) is None


@given(st.text("SN/\\()[]", max_size=9))
def test_whatever_is_accepted_splits_and_joins_again(text):
    if category := canonical(text):
        assert canonical(category) == category
        assert not parts(category)[1] or functor(*parts(category)) == category


def test_arguments_and_features():
    category = r"(((S[dcl]\NP)\(S[b]\NP))/PP)/NP"
    assert (outermost(category, "\\"), outermost(category, "/")) == (r"S[b]\NP", "NP")
    assert outermost("NP/N", "\\") is None
    assert plain(category) == r"(((S\NP)\(S\NP))/PP)/NP"
