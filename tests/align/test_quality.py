import json

import pytest

from mtpipe.align.quality import measure, read_gold, score_alignments
from mtpipe.cli.score import app
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import LINK_SHIFT


def gold_of(folder, text):
    (folder / "gold").write_text(text)
    return read_gold(folder / "gold", first_position=1)


def test_possible_links_count_for_precision_only(tmp_path):
    gold = gold_of(tmp_path, "1-1 2p2 1?2 3-3 3-3\n\n1-2\n")
    links = Ragged.from_lists([[0, 1 << LINK_SHIFT | 1], [1], [0]])
    assert measure(links, gold) == pytest.approx((100 * 2 / 4, 100 * 1 / 3, 100 - 100 * 3 / 7))


@pytest.mark.parametrize("link", ["0-1", "1:2", "1-99999", "word"])
def test_a_bad_gold_link_is_refused_with_its_line(tmp_path, link):
    with pytest.raises(InputError, match=f"gold, line 2: '{link}'"):
        gold_of(tmp_path, f"1-1\n2-2 {link}\n")


def files(folder, links, gold):
    for name, text in (("links", links), ("gold", gold)):
        (folder / name).write_text(text)
    return str(folder / "links"), str(folder / "gold")


@pytest.mark.parametrize("gold", ["0-0 1?1\n\n0-1\n", "1-1 2p2\n\n1-2\n", "07 1 1\n07 2 2 P 0.5\n07 0 3 S\n09 1 2 S\n"])
def test_gold_links_can_be_written_in_three_ways(tmp_path, gold):
    scores = score_alignments(*files(tmp_path, "0-0 1-1\n0-0\n0-0\n", gold))
    assert [scores[name] for name in ("precision", "recall", "error_rate", "pairs")] == [50, 50, 50, 3]


def test_the_command_scores_some_lines_of_a_longer_file(tmp_path, capsys):
    paths = files(tmp_path, "5-5\n0-0 1-1\n5-5\n", "1-1\n")
    with pytest.raises(InputError, match="has 3 pairs"):
        app(["alignments", *paths])
    app(["alignments", *paths, "--start", "2", "--json"], result_action="return_value")
    assert json.loads(capsys.readouterr().out) == pytest.approx(
        {"precision": 50, "recall": 100, "error_rate": 100 / 3, "pairs": 1, "gold_from": 1}
    )
