import pytest

from mtpipe.align.quality import measure, read_gold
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


def test_different_lengths_are_refused(tmp_path):
    with pytest.raises(InputError, match="2 pairs and gold links for 1"):
        measure(Ragged.from_lists([[0], [0]]), gold_of(tmp_path, "1-1\n"))
