"""The weights that tuning starts from, and that a system without a dev set keeps."""

import difflib
from collections.abc import Collection, Mapping

from mtpipe.core.errors import InputError
from mtpipe.decode.base import MISMATCHES
from mtpipe.decode.lattice import PATH
from mtpipe.unknown.features import NUMBER_WEIGHTS
from mtpipe.unknown.features import WEIGHTS as _FOR_OFFERS

_FURTHER_SHARE = 0.3
_CLASS_SHARE = 0.5  # a word's class costs roughly this share of what the word does
# Rounded from what tuning gives on the dev sets of Urdu and Japanese.
_DEFAULTS = {
    "lm": 1.0,
    "lm_unknown": -2.0,
    "given_source": 0.5,
    "given_target": 0.4,
    "lex_given_source": 0.6,
    "lex_given_target": 0.3,
    "word_count": 2.5,
    "rule_count": -1.0,
    "unaligned_target": -0.5,
    "rareness": -0.5,
    "source_rareness": -0.5,
    "target_rareness": -0.5,
    "opening_gap_moves": -0.5,
    "closing_gap_moves": -0.5,
    "is_glue_rule": -0.5,
    "pass_through": -6.0,
}
_FOR_PHRASES = {
    "given_target": 0.35,
    "lex_given_source": 0.3,
    "rareness": -1.0,
    "source_rareness": 0.0,
    "length_balance": -0.5,
    "rule_count": 0.8,
    "unaligned_source": 0.5,
    "unaligned_target": -0.2,
    "distortion": -0.05,
    **{"previous_monotone": 0.6, "previous_swap": 0.2, "previous_discontinuous": 1.5},
    **{"next_monotone": 0.5, "next_swap": 0.2, "next_discontinuous": 1.1},
}
# A labelled grammar leans on the counts of its unlabelled rules, which are less sparse.
_FOR_LABELS = {
    "given_source": 0.05,
    "given_target": 0.15,
    "shape_given_source": 0.45,
    "shape_given_target": 0.25,
    "is_constituent": 0.7,
    "is_x_rule": -0.5,
    "constituent_gaps": -0.5,
    "x_gaps": -1.0,
    "is_reordering": -1.5,
    "reordered_constituents": 1.2,
    "is_glue_rule": -1.8,
    "mismatch": -1.8,
    "reordering_mismatch": -0.5,
}
_FOR_FRAGMENTS = {
    "given_fragment": 0.4,
    "given_lhs": -0.1,
    "given_source": 0.1,
    "lex_given_source": 0.35,
    "lex_given_target": 0.2,
    "rareness": -1.2,
    "shape_rareness": -1.3,
    "source_rareness": 0.3,
    "target_rareness": -0.8,
    "rule_count": -0.1,
    "word_count": 2.8,
    "unaligned_target": 0.0,
    "is_constituent": 0.0,
    "is_purely_lexical": -1.0,
    "is_purely_abstract": -0.5,
    "is_reordering": 0.2,
    "reordered_constituents": 0.5,
    "source_opens_with_gap": -0.5,
    "target_ends_with_gap": -0.3,
    "opening_gap_moves": 0.8,
    "closing_gap_moves": 0.2,
    "inner_nodes": -0.3,
    "is_root_rule": 0.5,
    "has_no_link": -1.5,
    "is_unary": -1.0,
    "is_glue_rule": -0.7,
    "mismatch": -1.5,
    "reordering_mismatch": -0.3,
    "top": 0.7,
    "syntax_lm": 0.05,
}


def default_weights(names: list[str]) -> dict[str, float]:
    defaults = _DEFAULTS | _FOR_OFFERS | NUMBER_WEIGHTS | (_FOR_LABELS if "shape_given_source" in names else {})
    defaults |= _FOR_PHRASES if "distortion" in names else {}
    defaults |= _FOR_FRAGMENTS if "given_fragment" in names else {}
    further = [name for name in names if name.startswith("lm_") and name not in defaults]
    if further:  # they take a share of the first model's weight
        defaults |= dict.fromkeys(further, _FURTHER_SHARE / len(further)) | {"lm": 1 - _FURTHER_SHARE}
    return {name: defaults.get(name, 0.0) for name in names}


def with_lms_folded(weights: Mapping[str, float], kept: Collection[str] = ()) -> dict[str, float]:
    """The main model takes over the weights of the further models that are not kept, so that length stays right."""
    lost = [name for name in weights if name.startswith("lm_") and name not in (*kept, "lm_unknown")]
    total = sum(weights[name] * (_CLASS_SHARE if name == "lm_class" else 1) for name in lost)
    return dict(weights) | ({"lm": weights["lm"] + total} if lost else {})


def lattice_weight(tuned: Mapping[str, float]) -> float:
    """For a model that was tuned on text: that of its language models."""
    return abs(with_lms_folded(tuned).get("lm", 1))


def complete_weights(names: list[str], tuned: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    """A weight for each feature: the user's, else the tuned one, else the default."""
    for name in given.keys() - {*names, PATH}:  # one workflow may translate both text and lattices
        nearest = difflib.get_close_matches(name, names, 1, 0)[0]
        raise InputError(f"decode.weights: this model has no feature {name}. Did you mean {nearest}?")
    for name in MISMATCHES:
        if given.get(name, 0) > 0:
            raise InputError(f"decode.weights.{name} is a cost. Make it 0 or less.")
    defaults, tuned = default_weights(names), with_lms_folded(tuned, names)
    if PATH in defaults:
        defaults[PATH] = lattice_weight(tuned)
    return {name: given.get(name, tuned.get(name, default)) for name, default in defaults.items()}
