import json
import math
import random
from itertools import pairwise

import numpy as np
import pytest

import mtpipe
from mtpipe import InputError, Translator
from mtpipe.core.settings.decode import Search
from mtpipe.decode.decoder import Decoder
from mtpipe.decode.lattice import PATH
from mtpipe.lm.model import LanguageModel
from mtpipe.model.encoding import Encoder, Lookups, numbered
from mtpipe.model.lattices import MOST_ARCS, segmentations, token_lattices
from mtpipe.text.pipeline import TextOptions, TextPipeline
from mtpipe.text.plf import read_plf
from mtpipe.unknown.features import Offer
from mtpipe.unknown.glossary import Token
from tests.decode import test_decoder, test_phrase
from tests.projects import either
from tests.toy import Rule, pack, random_arpa

WORDS = list("abcde")
TEXT = TextPipeline(TextOptions("es", "en", case="lower"))


def random_nodes(chance, words, size):
    def arc(distance):
        return chance.choice(words), round(-2 * chance.random(), 3), distance

    distances = ([1, *chance.choices(range(1, size - at + 1), k=chance.randint(0, 2))] for at in range(size))
    return tuple(tuple(map(arc, some)) for some in distances)


def straight(words):
    return repr(tuple(((word, 0, 1),) for word in words))


def parsed(nodes):
    return next(read_plf([nodes if isinstance(nodes, str) else repr(nodes)], "x"))


def walks(nodes):
    """Each path's arcs."""
    if not nodes:
        yield ()
    for arc in nodes[0] if nodes else ():
        yield from ((arc, *rest) for rest in walks(nodes[arc[2] :]))


def sentences(nodes):
    """The best score of each."""
    found = sorted((sum(arc[1] for arc in path), [arc[0] for arc in path]) for path in walks(nodes))
    return {tuple(" ".join(word for word in words if word != "*EPS*").split()): score for score, words in found}


def as_nodes(graph):
    arcs = list(zip(graph.words, graph.score, graph.start, graph.end, strict=True))
    return [[(word, score, end - at) for word, score, start, end in arcs if start == at] for at in range(graph.last)]


def prepared(nodes, **settings):
    return next(token_lattices([parsed(nodes)], TEXT, Search(**settings)))


def test_plf_has_escapes_several_scores_and_empty_lines():
    graph = parsed(r"""( ( ('l\'a', -1e-1, -.5, 2) , ("(\\',", 0, 1,) ), (('*EPS*', +1., 1),) )""")
    assert as_nodes(graph) == [[("(\\',", 0, 1), ("l'a", -0.6, 2)], [("", 1, 1)]]
    assert [prepared(line) for line in ("", " () ", "((),)", "((('*EPS*',0,1),),)")] == [[]] * 4


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("la casa", "cannot read"),
        ("((('a',nan,1),),)", "cannot read"),
        ("((('a',0,1.5),),)", "cannot read"),
        ("((('a',1),),)", "cannot read"),
        ("((('a',1e999,1),),)", "score"),
        ("((('a',0,0),),)", "forwards"),
        ("((('a',0,1),),(('b',0,-1),),)", "forwards"),
        ("((('a',0,2),),)", "past the last"),
        ("((('a',0,1),),(),)", "no arc leaves"),
        ("((),(('a',0,1),),)", "first node"),
        ("((('a',0,1),),", "brackets"),
        pytest.param("(" * 100_000 + ")" * 100_000, "brackets", id="deep"),
        pytest.param("('" * 200_000, "cannot read", id="quotes"),
        pytest.param("((" + "('a',0,1)," * 50_001 + "),)", "50,000 arcs", id="wide"),
    ],
)
def test_a_malformed_lattice_is_refused_with_its_line(line, fault):
    with pytest.raises(InputError, match=f"x.plf, line 2: .*{fault}"):
        list(read_plf(["()", line], "x.plf"))


def test_damaged_lattices_are_refused_or_read_as_python_reads_them():
    chance = random.Random(0)
    for _ in range(1500):
        line = list(repr(random_nodes(chance, WORDS, 2)))
        at = chance.randrange(len(line))
        line[at : at + chance.randint(0, 2)] = chance.choices("(),'\"\\ 12-.e\0٣", k=chance.randint(0, 2))
        try:
            graph = parsed("".join(line))
        except InputError:
            continue
        assert (graph.start < graph.end).all() and np.isfinite(graph.log_posteriors()).all()


@pytest.mark.parametrize("seed", range(40))
def test_tokens_and_empty_arcs_keep_every_sentence_and_pruning_follows_posteriors(seed):
    chance = random.Random(seed)
    nodes = random_nodes(chance, ["a", "b", "c d e", "f g", "*EPS*", "*EPS*"], chance.randint(1, 5))
    expected = sentences(nodes)
    for graph in prepared(nodes):
        assert sentences(as_nodes(graph)) == pytest.approx(expected)
        assert tuple(graph.best_words()) == max(expected, key=expected.get)
        assert all(word or (start, end) == (0, graph.last) for word, start, end in zip(*graph[:3], strict=True))
    nodes = random_nodes(chance, [str(number) for number in range(10**4)], 5)
    paths = {path: math.exp(sum(arc[1] for arc in path)) for path in walks(nodes)}
    least = 0.2 * sum(paths.values())
    kept = {arc for node in nodes for arc in node if sum(paths[path] for path in paths if arc in path) >= least}
    kept.update(max(paths, key=paths.get))
    (graph,) = prepared(nodes, min_posterior=0.2)
    assert set(sentences(as_nodes(graph))) == {tuple(arc[0] for arc in path) for path in paths if kept >= set(path)}


def test_long_and_dense_lattices_are_cut_and_pruned_round_their_best_path():
    chain = tuple((("a", 0, 1), ("b", -1, 1), ("*EPS*", -2, 1), ("c", -9, min(3, 50 - at))) for at in range(50))
    assert [len(graph.best_words()) for graph in prepared(chain, max_length=20)] == [20, 20, 10]
    dense = tuple(tuple(("a", 1 - far, far) for far in range(1, 101 - at)) for at in range(100))
    (graph,) = prepared(dense)
    assert len(graph.best_words()) == 100 < len(graph.words) <= MOST_ARCS


def toy_decoder(kind, chance, folder, offered=(PATH, "offer")):
    if kind == "phrase":
        return test_phrase.random_model(chance, folder, offered, **test_phrase.UNPRUNED)[:2]
    rules = [rule for _ in range(15) for rule in test_decoder.random_rule(chance, 2, unary=False)]
    grammar, _ = pack(rules, folder / "grammar", ["one", "two"])
    lm = LanguageModel(folder / "lm", random_arpa(folder / "lm", test_decoder.WORDS, 3, chance))
    return Decoder(grammar, lm, Search(**test_decoder.UNPRUNED), offered), lm


def encoder_for(lm, words, offered=(PATH, "offer"), tokens=("", *"abcxy")):
    offers = {"x": [Offer(("a", "b"), {"offer": 1}), Offer(("c",), {"offer": 2})], "a": [Offer(("d",), {"offer": 1})]}
    lookups = Lookups(numbered(WORDS[:3]), numbered(words), lm, offered, lambda w: offers.get(w, []), list)
    return Encoder(lookups, map(Token, tokens))


@pytest.mark.parametrize("kind", ["chart", "phrase"])
@pytest.mark.parametrize("seed", range(12))
def test_unpruned_decoding_equals_the_best_over_every_path(kind, seed, tmp_path):
    chance = random.Random(seed)
    decoder, lm = toy_decoder(kind, chance, tmp_path)
    weights = {name: chance.random() for name in decoder.feature_names if "mismatch" not in name} | {"mismatch": -1}
    decoder.weigh(weights)
    encoder = encoder_for(lm, WORDS if kind == "phrase" else test_decoder.WORDS)
    for _ in range(3):
        nodes = random_nodes(chance, ["a", "b", "c", "a", "b", "x", "y", "*EPS*"], 4)
        paths = sentences(nodes)
        totals = {
            words: decoder.decode(encoder.straight(list(map(Token, words or [""]))), 1).score[0] + weights[PATH] * score
            for words, score in paths.items()
        }
        (graph,) = prepared(nodes)
        found = decoder.decode(encoder.lattice(graph, list(map(Token, graph.words))), 3)
        assert found.score[0] == pytest.approx(max(totals.values()), abs=1e-3)
        read = [tuple(graph.words[arc] for arc in path if graph.words[arc]) for path in found.paths.to_lists()]
        assert totals[read[0]] == pytest.approx(found.score[0], abs=1e-3) and set(read) <= set(paths)
        assert found.features[0, decoder.feature_names.index(PATH)] == pytest.approx(paths[read[0]], abs=1e-4)


@pytest.mark.parametrize(("max_span", "whole"), [(2, True), (1, False)])
def test_the_span_limit_counts_words_and_not_nodes(max_span, whole, tmp_path):
    grammar, _ = pack([Rule((0, 1), (3,), (0,), (1, 0))], tmp_path / "grammar", ["one", "two"])
    lm = LanguageModel(tmp_path / "lm", random_arpa(tmp_path / "lm", WORDS, 2, random.Random(0)))
    decoder = Decoder(grammar, lm, Search(max_span=max_span), [PATH, "offer"])
    decoder.weigh({"one": 5, PATH: 1})
    graph = parsed(((("a", 0, 30), ("y", -1, 1)), *[(("y", -1, 1),)] * 29, (("b", 0, 1),)))
    found = decoder.decode(encoder_for(lm, WORDS).lattice(graph, list(map(Token, graph.words))), 1)
    assert (found.score[0], len(found.paths.values)) == (5 if whole else 0, 2)


def test_segmentations_have_the_tokens_the_known_words_and_the_characters():
    graph, tokens = segmentations([Token("中国人"), Token("民"), Token("好", ("fine",))], {"中国", "人民", "民好"})
    found = {" ".join(words): score for words, score in sentences(as_nodes(graph)).items()}
    assert found == {
        "中国人 民 好": 0,
        "中国 人民 好": -2,
        "中国 人 民 好": -2,
        "中 国 人民 好": -3,
        "中 国 人 民 好": -3,
    }
    assert tokens[-1].terms == ("fine",)


def test_a_straight_lattice_equals_its_sentence_and_the_command_tells_the_path(project, cli):
    lines = [*(project / "test.tr").read_text(encoding="utf-8").splitlines()[:8], "", "Zürih'te 北京. Bir"]
    text, lattices = (Translator.load(project / "work", ["decode.max_length=9"], input=one) for one in ("text", "plf"))
    found = lattices.nbest([straight(line.split()) for line in lines], 3)
    assert [[(one.text, one.score) for one in best] for best in found] == [
        [(one.text, one.score) for one in best] for best in text.nbest(lines, 3)
    ]
    assert [best[0].source.split() for best in found] == text.model.text.source_tokens(lines).to_pylist()
    (project / "in").write_text("((('bir',-0.1,1),('ve',-90,1),),(('*EPS*',-1,1),),)\n()\n((('a',0,2),),)\n")
    outcome = cli("translate", project / "work", project / "in", "--input", "plf", "--format", "json", "--workers", 2)
    first, empty = (json.loads(line)["translations"][0] for line in outcome.out.splitlines())
    assert (first["source"], first["features"][PATH], empty["text"]) == ("bir", pytest.approx(-1.1), "")
    assert outcome.refused("in, line 3")


def test_a_model_that_is_filtered_to_lattices_translates_them_as_the_whole_one_does(project, tmp_path):
    lines = (project / "test.tr").read_text(encoding="utf-8").splitlines()[:6]
    lattices = [either(*pair) for pair in pairwise(lines)]
    (tmp_path / "in.plf").write_text("\n".join(["", *lattices]), encoding="utf-8")
    mtpipe.export(project / "work", "model", tmp_path / "small", filter=tmp_path / "in.plf")
    whole, small = (Translator.load(model, input="plf") for model in (project / "work", tmp_path / "small"))
    found = [[(best.text, round(best.score, 3)) for (best,) in one.nbest(lattices, 1)] for one in (small, whole)]
    assert found[0] == found[1]
    assert len(small.model.grammar.packed.view("target")) < len(whole.model.grammar.packed.view("target")) / 2
    with pytest.raises(InputError, match="written for cdec, not for moses"):
        mtpipe.export(project / "work", "model", tmp_path / "moses", format="moses", filter=tmp_path / "in.plf")
