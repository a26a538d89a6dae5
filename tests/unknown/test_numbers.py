import random

import pytest

import mtpipe
from mtpipe.decode.lattice import PATH
from mtpipe.model.lattices import segmentations
from mtpipe.unknown.features import NUMBER_WEIGHTS
from mtpipe.unknown.glossary import Token
from mtpipe.unknown.numbers import Numbers, readings
from tests.decode.test_lattices import encoder_for, toy_decoder


@pytest.mark.parametrize(
    ("text", "read", "written"),
    [
        ("有三十五个", "三十五", {"35", "thirty-five"}),
        ("两千零二十", "两千零二十", {"2,020", "2020"}),
        ("一萬二", "一萬二", {"12,000"}),
        ("三亿五千万人", "三亿五千万", {"350,000,000", "350 million"}),
        ("2.5亿", "2.5亿", {"250,000,000", "250 million"}),
        ("三点五万", "三点五万", {"35,000"}),
        ("३万", "३万", {"30,000"}),
        ("二〇一九年", "二〇一九", {"2019"}),
        ("第二十一届", "第二十一", {"21st", "21", "twenty-first"}),
        ("第一百一十二", "第一百一十二", {"112th", "112"}),
        ("百分之三点五", "百分之三点五", {"3.5%", "3.5 percent"}),
        ("百分之百", "百分之百", {"100%", "100 percent"}),
        ("三分之二", "三分之二", {"2/3"}),
        ("三点五米", "三点五", {"3.5"}),
        ("三点五分钟", "三点五", {"3.5"}),
        ("三点半", "三点半", {"3:30", "half past three"}),
        ("三点十五分", "三点十五分", {"3:15", "a quarter past three"}),
        ("18点05分", "18点05分", {"18:05"}),
        ("一点钟", "一点钟", {"1:00", "1 o'clock", "one o'clock"}),
    ],
)
def test_numbers_and_times_are_read_by_their_markers(text, read, written):
    assert {(text[start:end], one) for start, end, one in readings(text)} == {(read, one) for one in written}


@pytest.mark.parametrize("text", ["快一点", "一点一点地", "早一点走", "千万别", "万一", "三四十", "数十万", "3.5 米"])
def test_idioms_and_guesses_are_no_numbers(text):
    assert not list(readings(text))


def test_any_string_of_markers_is_read_without_fault():
    chance = random.Random(0)
    for _ in range(3000):
        text = "".join(chance.choices("零一两五十百千万亿点分之第半刻钟30.,٣", k=chance.randint(1, 9)))
        assert all(0 <= start < end <= len(text) and one for start, end, one in readings(text))


def test_only_whole_tokens_are_offered_and_a_known_character_is_left_to_its_rules():
    numbers = Numbers({"三"}, lambda text: (text,), english=False)
    found = numbers.in_sentence(["三", "和", "七", "和", "7", "3", "万", "和", "十", "五米"])
    assert [(places, offer.words) for places, offer in found] == [([2], ("7",)), ([5, 6], ("30000",))]


@pytest.mark.parametrize("kind", ["chart", "phrase"])
def test_a_number_reaches_the_decoder_with_the_scores_of_its_arcs(kind, tmp_path):
    decoder, lm = toy_decoder(kind, random.Random(0), tmp_path, [PATH, *NUMBER_WEIGHTS])
    decoder.weigh({"number": 9, "distortion": -1, PATH: 1})
    graph, tokens = segmentations([Token("三点"), Token("五米")], ())
    encoder = encoder_for(lm, [*"abcdefgh"], [PATH, *NUMBER_WEIGHTS], graph.words)
    offers = Numbers((), lambda text: (text,), english=False).in_lattice(graph, graph.words)
    found = decoder.decode(encoder.offering(encoder.lattice(graph, tokens), offers), 1)
    assert [encoder.copies[word - 8] for word in found.words.row(0)] == ["3.5", "米"]
    assert [graph.words[arc] for arc in found.paths.row(0)] == ["三点", "五", "米"] and found.score[0] == 7


def test_a_model_that_never_saw_them_translates_numbers_in_text_and_in_lattices(project):
    options = project / "work/latest/prepare/text/text.json"
    options.write_text(options.read_text().replace('"tr"', '"zh"'))
    mtpipe.export(project / "work", "model", model := project / "model")
    lines, expected = ["三千四百五十六", "三点十五分", "百分之三点五", "४२"], ["3456", "3:15", "3.5", "42"]
    for overrides in ([], ["decode.segmentations=true"]):
        found = mtpipe.Translator.load(model, overrides).translate(lines)
        assert all(one in text.replace(",", "") for one, text in zip(expected, found, strict=True)), found
    lattice = "((('三点',0,1),),(('十五分',-0.1,1),('二十分',-30,1),),)"
    (best,) = mtpipe.Translator.load(model, input="plf").nbest(lattice, 1)
    assert (best.text, best.source, best.features[PATH]) == ("3:15", "三 点 十 五 分", pytest.approx(-0.1))
