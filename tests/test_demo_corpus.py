import tomllib
from pathlib import Path

import mtpipe
from mtpipe.core.settings.workflow import Settings
from mtpipe.text.reading import read_lines

DEMO = Path(mtpipe.__file__).parent / "demo"


def test_the_workflow_names_parallel_files_that_share_no_sentence():
    workflow = tomllib.loads((DEMO / "workflow.toml").read_text())
    data = Settings.model_validate(workflow, context={"root": str(DEMO)}).data
    sources = [data.train[0].source, data.dev.source, data.test.source]
    targets = [data.train[0].target, *data.dev.references, *data.test.references]
    for side in (sources, targets):
        sets = [list(read_lines(path)) for path in side]
        assert list(map(len, sets)) == [2000, 100, 100]
        assert len(set().union(*sets)) == 2200
        assert not {"Lütfen istasyona gel.", "Bu kitap yeni."} & set().union(*sets)  # which the manual calls new
        assert all(line[0].isupper() or line[0].isdigit() for lines in sets for line in lines)


def test_the_corpus_is_small_and_says_who_wrote_it():
    assert sum(path.stat().st_size for path in DEMO.iterdir()) < 200_000
    assert "model-written" in (DEMO / "README.md").read_text()
