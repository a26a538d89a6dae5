"""Every folder of faulty input beside the checkout, through the command line."""

import pytest

import mtpipe
from tests.projects import contents, report_of

SAME = (
    "decomposed-accents",
    "odd-spaces",
    "separators-inside-lines",
    "trailing-blank-lines",
    "treebank-style-trees",
    "windows",
)
COUNTED = {
    "empty-side": ("empty", "train.en:5"),
    "failed-parse": ("failed_trees", "train.trees:3"),
    "one-link-out-of-range": ("bad_links", "train.align:7"),
}
REFUSED = {"latin-1": ("train.fr, line 2",), "links-from-one": ("from 1",), "unequal-lengths": ("36", "35")}


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.fixture
def run(shared, cli, workdir):
    return lambda name, *more: cli("run", shared / "inputs" / name / "workflow.toml", "--workdir", workdir, *more)


def test_no_folder_is_left_out(shared):
    assert {path.parent.name for path in shared.glob("inputs/*/EXPECT")} == {
        "clean",
        "reserved-tokens",
        *SAME,
        *COUNTED,
        *REFUSED,
    }


@pytest.mark.parametrize("name", SAME)
def test_gives_the_same_grammar_and_translations(shared, run, cli, workdir, name):
    results = []
    for folder in ("clean", name):
        assert run(folder).status == 0
        translations = cli("translate", workdir, shared / "inputs" / folder / "train.fr").out.rstrip("\n")
        results.append((contents(workdir / "latest" / "estimate" / "rules"), translations))
    assert results[0] == results[1] and results[0][0] and results[0][1].count("\n") == 35


@pytest.mark.parametrize("name", COUNTED)
def test_is_counted_with_its_line(run, workdir, name):
    reason, place = COUNTED[name]
    outcome = run(name)
    assert outcome.status == 0 and place in outcome.err
    data = report_of(workdir)["data"]
    assert (data | data["dropped"])[reason] == 1 and data["examples"][reason][0].endswith(place)
    assert place.replace(":", "</bdi>, line ") in (workdir / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(run, name):
    assert run(name).refused(*REFUSED[name])


def test_reserved_tokens_are_words(run, workdir):
    assert run("reserved-tokens", "--set", "data.tokenized=true").status == 0
    assert mtpipe.Translator.load(workdir).translate("[X] ||| <s> ( &amp;") == "[X] ||| <s> ( &amp;"
