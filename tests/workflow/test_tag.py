import json
from collections import Counter
from itertools import product

import numpy as np
import pytest

import mtpipe
from mtpipe.decode.options import COPY, FIRST_OFFER
from mtpipe.model.projection import Derivation, project
from mtpipe.model.tagging import SourceTagger, Span

PEOPLE, PLACES = {"ali": "Ali", "sara": "Sara", "imran xan": "Imran Khan"}, {"lahor": "Lahore", "dili": "Delhi"}
VERBS = {"dekh": "see", "chor": "leave"}
WORKFLOW = """
source = "xx"
target = "en"
data.train = [{ source = "xx", target = "en", alignments = "links", trees = "trees", entities = "bio" }]
grammar.graft = { entities = true, modality = true }
decode.max_length = 6
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory, client):
    """`ali ko lahor dekh chahie` is `Ali must see Lahore`; `ko` has no link."""
    folder, rows = tmp_path_factory.mktemp("grafted"), []
    for person, place, verb in product(PEOPLE, PLACES, VERBS):
        name, n = PEOPLE[person].split(), len(person.split())
        subject = " ".join(f"(NNP {word})" for word in name)
        rows.append(
            (
                f"{person} ko {place} {verb} chahie",
                f"{PEOPLE[person]} must {VERBS[verb]} {PLACES[place]}",
                " ".join(f"{k}-{k}" for k in range(n)) + f" {n + 1}-{n + 2} {n + 2}-{n + 1} {n + 3}-{n}",
                f"(S (NP {subject}) (VP (MD must) (VP (VB {VERBS[verb]}) (NP (NNP {PLACES[place]})))))",
                "B-HUMAN " + "I-HUMAN " * (n - 1) + "O O B-CITY",
            )
        )
    for name, lines in zip(("xx", "en", "links", "trees", "bio"), zip(*rows, strict=True), strict=True):
        (folder / name).write_text("\n".join(lines))
    (folder / "workflow.toml").write_text(WORKFLOW)
    mtpipe.run(folder / "workflow.toml", folder / "work", cluster=client)
    return folder / "work"


def test_the_target_sides_tags_come_back_on_the_source(model):
    found = SourceTagger.load(model).tag("imran xan ko dili dekh chahie")
    assert found.tags == ["B-HUMAN", "I-HUMAN", "O", "B-CITY", "B-TargRequire", "B-TrigRequire"]
    assert found.entities == [Span(0, 2, "HUMAN", "imran xan"), Span(3, 4, "CITY", "dili")]
    assert [span.text for span in found.modality] == ["dekh", "chahie"]


def test_an_unknown_word_takes_its_gaps_kind_and_a_long_line_keeps_its_places(model):
    found = SourceTagger.load(model).tag("ali ko lahor chor chahie . sara ko multan dekh chahie")
    assert found.entities[-2:] == [Span(6, 7, "HUMAN", "sara"), Span(8, 9, "CITY", "multan")]


def test_the_command_writes_bio_and_json(model, cli, tmp_path):
    (tmp_path / "in").write_text("ali ko\n\nlahor\n")
    assert cli("tag", model, tmp_path / "in").out == "ali\tB-HUMAN\nko\tO\n\n\nlahor\tB-CITY\n\n"
    lines = [json.loads(line) for line in cli("tag", model, tmp_path / "in", "--format", "json").out.splitlines()]
    assert [line["entities"] for line in lines[1:]] == [[], [{"start": 0, "end": 1, "kind": "CITY", "text": "lahor"}]]


def test_a_model_without_grafts_is_refused(cli, project):
    cli("run", project / "workflow.toml", "--workdir", project / "work", "--set", "grammar.kind=hiero")
    assert cli("tag", project / "work", project / "test.tr").refused("grammar.graft.entities")


def slow_candidates(grammar, labels, derivation):
    kinds = labels.kind

    def side(name, offsets, rule):
        return grammar.packed.view(name)[slice(*grammar.packed.view(offsets)[rule : rule + 2])].tolist()

    def rules_of(words):
        nodes, node = grammar.packed.view("nodes"), 0
        for word in words:
            children = range(*nodes["first_child"][node : node + 2])
            node = next((child for child in children if grammar.packed.view("symbols")[child] == word >= 0), None)
            if node is None:
                return []
        return range(nodes["first_rule"][node], nodes["first_rule"][node] + nodes["rules"][node])

    def spelt(rule):
        return "".join(f" {symbol} " for symbol in side("target", "target_offsets", rule))

    rules, spans, source = derivation.rules.tolist(), derivation.spans.tolist(), derivation.source.tolist()

    def over(start, end):
        return [at for at, (low, high) in enumerate(spans) if low <= start and end <= high]

    found, column = {}, grammar.feature_names.index("given_source")
    for start, end in product(range(len(source) + 1), repeat=2):
        owners = {over(word, word + 1)[-1] for word in range(start, end)}
        if len(owners) == 1:
            mass, whole = Counter({0: 0}), rules[owners.pop()]
            for rule in (rule for rule in rules_of(source[start:end]) if whole < 0 or spelt(rule) in spelt(whole)):
                label = side("labels", "label_offsets", rule)[0]
                mass[kinds[label]] += labels.say[label] * np.exp(grammar.features([rule])[0, column])
            found[start, end] = max(mass, key=mass.get)
    parents = [max((up for up in over(*span) if up < at), default=None) for at, span in enumerate(spans)]
    for at, (rule, parent) in enumerate(zip(rules, parents, strict=True)):
        kind = kinds[side("labels", "label_offsets", rule)[0]] if rule >= 0 else 0
        if derivation.is_unknown[at] and parent is not None and rules[parent] >= 0:
            gaps = sorted(span for span, up in zip(spans, parents, strict=True) if up == parent)
            kind = kinds[side("labels", "label_offsets", rules[parent])[1 + gaps.index(spans[at])]]
        found |= {tuple(spans[at]): kind} if kind else {}
    return {(*span, kind) for span, kind in found.items() if kind}


def test_projection_agrees_with_its_twin(model):
    tagger, rng = SourceTagger.load(model), np.random.default_rng(0)
    loaded, words = tagger._translator.model, [*PEOPLE, *PLACES, *VERBS, "ko", "ko lahor", "dekh chahie", "new"]
    for pieces in loaded.encode([" ".join(rng.choice(words, 3)) for _ in range(100)]).lines:
        best = loaded.decode(pieces, tagger._translator.weights, 1)
        is_unknown = (best.rules == COPY) | (best.rules <= FIRST_OFFER)
        derivation = Derivation(best.rules, best.spans, is_unknown, pieces[0].words["source"].copy())
        found = set(zip(*project(loaded.grammar.packed, tagger._labels, derivation), strict=True))
        assert found == slow_candidates(loaded.grammar, tagger._labels, derivation)
