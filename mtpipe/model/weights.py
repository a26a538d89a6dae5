"""The weights that tuning starts from, and that a system without a dev set keeps."""

import difflib
from collections.abc import Mapping

from mtpipe.core.errors import InputError
from mtpipe.decode.decoder import MISMATCH

_DEFAULTS = {
    "lm": 1.0,
    "lm_unknown": -1.0,
    "given_source": 0.5,
    "given_target": 0.4,
    "lex_given_source": 0.3,
    "lex_given_target": 0.3,
    "word_count": 2.0,
    "rareness": -0.5,
    "source_rareness": -0.5,
    "target_rareness": -0.5,
    "is_reordering": -0.5,
    "pass_through": -3.0,
}
# A labelled grammar leans on the counts of its unlabelled rules, which are less sparse.
_FOR_LABELS = {
    "given_source": 0.1,
    "given_target": 0.1,
    "shape_given_source": 0.4,
    "shape_given_target": 0.3,
    MISMATCH: -0.5,
}


def default_weights(names: list[str]) -> dict[str, float]:
    defaults = _DEFAULTS | (_FOR_LABELS if "shape_given_source" in names else {})
    return {name: defaults.get(name, 0.0) for name in names}


def complete_weights(names: list[str], tuned: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    """A weight for each feature: the user's, else the tuned one, else the default."""
    for name in given.keys() - set(names):
        nearest = difflib.get_close_matches(name, names, 1, 0)[0]
        raise InputError(f"decode.weights: this model has no feature {name}. Did you mean {nearest}?")
    if given.get(MISMATCH, 0) > 0:
        raise InputError(f"decode.weights.{MISMATCH} is a cost. Make it 0 or less.")
    return {name: given.get(name, tuned.get(name, default)) for name, default in default_weights(names).items()}
