from mtpipe.model.export_peer import shared_weights
from mtpipe.model.weights import complete_weights

TUNED = {"lm": 0.25, "lm_mono": 0.5, "lm_class": 0.5, "lm_unknown": -2.0, "word_count": 3.0}


def test_the_main_language_model_takes_the_weight_of_one_that_is_left_out():
    assert complete_weights(list(TUNED), TUNED, {}) == TUNED
    assert complete_weights(["lm", "lm_unknown"], TUNED, {}) == {"lm": 1.0, "lm_unknown": -2.0}
    shared = shared_weights(TUNED | {"is_glue_rule": 0, "pass_through": 0}, ["word_count"], "moses")
    assert shared.by_name()["lm"] == 1.0
