import gzip
import json
import shutil
from base64 import b64encode

import pytest

import mtpipe
from mtpipe.core.workdir import System
from mtpipe.report.page import render_page
from mtpipe.report.sentences import FILES
from tests.grammar.ghkm.conftest import system as system
from tests.projects import report_of
from tests.report.browser import Browser

HOSTILE = "</script><script>hacked=1</script><img/src=x/onerror=hacked=1>"
NOUNS = {"کتا": "dog", "بلی": "cat", "پرندہ": "bird", HOSTILE: HOSTILE}
WORKFLOW = """\
source = "ur"
target = "en"
[data]
tokenized = true
train = [{ source = "train.ur", target = "train.en", alignments = "links", trees = "trees", entities = "tags" }]
test = { source = "test.ur", references = ["test.en"] }
[grammar]
graft = { entities = true, modality = true }
max_phrase_words = 1
[variants]
samt = {}
phrase.decode.weights.lm = -9
phrase.grammar = { kind = "phrase", graft = { entities = false, modality = false } }
"""
READY = 'await until(() => all(".sentence").length);'
OPEN_ALL = (
    'all(".sentence").forEach(one => one.open = true); await until(() => all(".body").every(one => one.firstChild));'
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def urdu(tmp_path_factory, client):
    """Ali must see the dog, and so on."""
    folder = tmp_path_factory.mktemp("urdu")
    files = {
        "train.ur": [f"علی {noun} دیکھنا چاہیے" for noun in NOUNS],
        "train.en": [f"Ali must see {noun}" for noun in NOUNS.values()],
        "links": ["0-0 1-3 2-2 3-1"] * len(NOUNS),
        "trees": [f"(S (NP (NNP Ali)) (VP (MD must) (VP (VB see) (NP (NN {noun})))))" for noun in NOUNS.values()],
        "tags": ["B-PER O O O"] * len(NOUNS),
        "test.ur": ["علی بلی دیکھنا چاہیے", f"BBC {HOSTILE}", "", *["علی کتا دیکھنا چاہیے"] * 12, "علی", "چاہیے"],
        "test.en": ["Ali must see cat", HOSTILE, "", *["Ali must see a dog"] * 12, "Ali", "must"],
        "workflow.toml": [WORKFLOW],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    mtpipe.run(folder / "workflow.toml", folder / "work", cluster=client)
    return folder / "work"


def choose(browser, selector, value):
    browser.run(f"var control = all({selector!r})[0]; control.value = {json.dumps(value)};")
    browser.run('["input", "change"].forEach(name => control.dispatchEvent(new Event(name)))')
    return [
        int(text.split()[1]) for text in browser.run('texts(".sentence .entry:first-child small")') if "line" in text
    ]


def test_pictures_show_the_derivation_right_to_left_and_text_stays_text(browser, urdu):
    browser.open(urdu / "report.html")
    assert browser.run(READY + 'await until(() => all(".grid").length); all(".trees").length') == 1
    browser.run(OPEN_ALL)
    first = ".sentence:first-child"
    links = browser.run(f'all("{first} .link").map(one => one.title)')
    assert sorted(links) == sorted(["علی\nAli", "بلی\ncat", "دیکھنا\nsee", "چاہیے\nmust"])
    for side, words, backwards in (("source", "علی بلی دیکھنا چاہیے", True), ("target", "Ali must see cat", False)):
        assert browser.run(f'texts("{first} .trees .{side} .word")') == words.split()
        places = browser.run(f'all("{first} .trees .{side} .word").map(one => one.getBoundingClientRect().x)')
        assert places == sorted(places, reverse=backwards)
    browser.run('all(".one-way")[0].click()')
    places = browser.run(f'all("{first} .trees .source .word").map(one => one.getBoundingClientRect().x)')
    assert places == sorted(places)
    assert browser.run(f'texts("{first} .word.entity")') == ["Ali", "علی"]
    assert {"see", "دیکھنا"} <= set(browser.run(f'texts("{first} .word.modality")'))
    assert browser.run('all(".entry .source").every(one => one.dir == "rtl")')
    assert browser.run('texts(".word.unknown")') == browser.run('texts(".unknown-words button")') == ["BBC"]
    assert HOSTILE in browser.run('texts(".reference")') and HOSTILE in browser.run('texts(".word")')
    assert browser.run('[typeof hacked, all("img").length]') == ["undefined", 0]
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def test_searching_and_sorting(browser, urdu):
    browser.open(urdu / "report.html")
    browser.run(READY)
    best, worst = (choose(browser, ".order", f"{end} BLEU first") for end in ("best", "worst"))
    assert best[0] == 1 != worst[0] and best[-1] == worst[-1] == 3  # which has no reference
    assert choose(browser, ".search", "CAT") == choose(browser, ".search", "بلی") == [1]
    label = browser.run('var last = all(".used-labels button").at(-1); last.click(); last.textContent')
    found = browser.run(
        OPEN_ALL + 'all(".sentence").map(one => [...one.querySelectorAll(".label")].map(l => l.innerText))'
    )
    assert 0 < len(found) < 17 and all(label in labels for labels in found)
    assert choose(browser, ".search", f"label:{label[:-1]}") == []
    browser.run('all("details:not(.sentence)")[1].open = true; await until(() => texts(".count")[1])')


def test_the_comparison_starts_with_the_largest_difference(browser, urdu):
    mtpipe.compare(urdu)
    browser.open(urdu / "compare.html")
    browser.run(READY)
    weighted = choose(browser, ".search", "")
    assert weighted[-1] == 3 and min(map(weighted.index, (16, 17))) >= 12  # no reference; one word each
    assert {"grammar.kind", "samt", "phrase"} <= set(browser.run('texts(".settings td")'))
    assert "source" not in browser.run('texts(".settings td")')
    choose(browser, ".order", "largest difference in BLEU")
    notes = browser.run(OPEN_ALL + 'texts("summary .entry + .entry small")')
    scores = [float(note.split(" ")[0] or "nan") for note in notes[:-2]]
    gaps = [round(abs(one - other)) for one, other in zip(scores[::2], scores[1::2], strict=True)]
    assert gaps == sorted(gaps, reverse=True) and gaps[0] > 0
    assert browser.run('[all(".trees").length, typeof hacked]') == [2 * 16, "undefined"]


def test_a_string_to_tree_system_shows_its_fragments(browser, system):
    browser.open(system / "report.html")
    labels = browser.run(READY + OPEN_ALL + 'texts(".sentence:first-child .trees .target .label")')
    assert " ".join(label for label in labels if label[0] != "@") == "ROOT S NP DT NN VP VBZ NP DT JJ NN ."


def test_a_large_test_set_makes_few_elements(browser, urdu, tmp_path):
    files = []
    for stage, name in FILES.items():
        columns = json.loads(gzip.decompress((System.open(urdu).artifact(stage).path / name).read_bytes()))
        columns = {key: (one * 200)[:3000] if isinstance(one, list) else one for key, one in columns.items()}
        files.append(b64encode(gzip.compress(json.dumps(columns).encode())).decode())
    (tmp_path / "large.html").write_text(render_page("large", {"a": [report_of(urdu)]}, {"a": files}), encoding="utf-8")
    browser.open(tmp_path / "large.html")
    assert browser.run(READY + 'texts(".count")') == ["3,000 sentences"] and browser.run('all("*").length') < 2000
    assert browser.run('all(".more")[0].click(); all(".sentence").length') == 50
