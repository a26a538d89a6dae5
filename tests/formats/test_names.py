"""Another toolkit's features may have names that mean something else here."""

import mtpipe
from tests.formats.test_import import CDEC, written


def test_a_reserved_name_is_changed_and_is_no_probability(tmp_path):
    files = CDEC | {"rules": "[X] ||| gato ||| cat ||| count=5000\n", "weights": CDEC["weights"] + "count 0.001\n"}
    (rule,) = mtpipe.find_rules(written(tmp_path, files), source="gato")
    assert rule.features["imported_count"] == 5000 and not rule.probabilities
